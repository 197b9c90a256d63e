// SPDX-License-Identifier: MIT
#include "daemon/nccl/dwarf.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Deeper than any compiler nests scopes; a damaged file must not use up the stack. */
#define DEPTH_MAX 64

struct debuginfo {
	int fd;
	Elf *elf;
	Dwarf *dwarf;
};

/* Looks for @name among the entries of one unit. */
typedef bool unit_search(Dwarf_Die *unit, const char *name, Dwarf_Die *found);

static int start_reading(struct debuginfo *info)
{
	struct stat status;
	size_t sections;

	if (fstat(info->fd, &status) || !S_ISREG(status.st_mode))
		return -ENOEXEC;
	elf_version(EV_CURRENT);
	info->elf = elf_begin(info->fd, ELF_C_READ_MMAP, NULL);
	/* The table of sections comes last, so a file that was cut short seems to have none. */
	if (elf_kind(info->elf) != ELF_K_ELF || elf_getshdrnum(info->elf, &sections) || !sections)
		return -ENOEXEC;
	info->dwarf = dwarf_begin_elf(info->elf, DWARF_C_READ, NULL);
	return info->dwarf ? 0 : -ENODATA;
}

int debuginfo_open(const char *path, struct debuginfo **opened)
{
	struct debuginfo *info = calloc(1, sizeof(*info));
	int err;

	if (!info)
		return -ENOMEM;
	info->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	err = info->fd < 0 ? -errno : start_reading(info);
	if (err)
		debuginfo_close(info);
	else
		*opened = info;
	return err;
}

void debuginfo_close(struct debuginfo *info)
{
	dwarf_end(info->dwarf);
	elf_end(info->elf);
	if (info->fd >= 0)
		close(info->fd);
	free(info);
}

static bool first_child(Dwarf_Die *parent, Dwarf_Die *child)
{
	return !dwarf_child(parent, child);
}

static bool next_sibling(Dwarf_Die *die)
{
	return !dwarf_siblingof(die, die);
}

static bool is_called(Dwarf_Die *die, const char *name, size_t length)
{
	const char *own = dwarf_diename(die);

	return own && !strncmp(own, name, length) && !own[length];
}

static bool get_number(Dwarf_Die *die, unsigned int name, uint64_t *value)
{
	Dwarf_Attribute attribute;

	return !dwarf_formudata(dwarf_attr(die, name, &attribute), value);
}

/* Without typedefs and qualifiers. */
static bool get_type(Dwarf_Die *die, Dwarf_Die *type)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) &&
	       !dwarf_peel_type(type, type);
}

static bool describe(Dwarf_Die *die, struct debuginfo_type *type)
{
	Dwarf_Die bare;

	if (dwarf_peel_type(die, &bare) || dwarf_hasattr(&bare, DW_AT_declaration))
		return false;
	type->entry = dwarf_dieoffset(&bare);
	if (dwarf_aggregate_size(&bare, &type->size))
		type->size = 0;
	return true;
}

static bool is_compiled_from(Dwarf_Die *unit, const char *source)
{
	const char *path = dwarf_diename(unit);
	size_t start;

	if (!path || strlen(path) < strlen(source))
		return false;
	start = strlen(path) - strlen(source);
	return !strcmp(path + start, source) && (!start || path[start - 1] == '/');
}

static bool search_units(struct debuginfo *info, const char *source, unit_search *search,
			 const char *name, Dwarf_Die *found)
{
	Dwarf_CU *cursor = NULL;
	Dwarf_Die unit;

	while (!dwarf_get_units(info->dwarf, cursor, &cursor, NULL, NULL, &unit, NULL)) {
		if (is_compiled_from(&unit, source) && search(&unit, name, found))
			return true;
	}
	return false;
}

static bool defines_type(Dwarf_Die *die)
{
	switch (dwarf_tag(die)) {
	case DW_TAG_class_type:
	case DW_TAG_enumeration_type:
	case DW_TAG_structure_type:
	case DW_TAG_typedef:
	case DW_TAG_union_type:
		return !dwarf_hasattr(die, DW_AT_declaration);
	default:
		return false;
	}
}

static bool search_types(Dwarf_Die *unit, const char *name, Dwarf_Die *found)
{
	for (bool more = first_child(unit, found); more; more = next_sibling(found)) {
		if (defines_type(found) && is_called(found, name, strlen(name)))
			return true;
	}
	return false;
}

bool debuginfo_find_type(struct debuginfo *info, const char *unit, const char *name,
			 struct debuginfo_type *type)
{
	Dwarf_Die die;

	return search_units(info, unit, search_types, name, &die) && describe(&die, type);
}

/* An inlined function keeps its variables in its abstract entry, so its copies can be skipped. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static bool search_scope(Dwarf_Die *scope, const char *name, Dwarf_Die *found, int depth)
{
	Dwarf_Die die;

	for (bool more = first_child(scope, &die); more; more = next_sibling(&die)) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_variable && is_called(&die, name, strlen(name)) &&
		    get_type(&die, found) && dwarf_tag(found) == DW_TAG_pointer_type)
			return get_type(found, found);
		if ((tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block) &&
		    depth < DEPTH_MAX && search_scope(&die, name, found, depth + 1))
			return true;
	}
	return false;
}

static bool search_pointees(Dwarf_Die *unit, const char *name, Dwarf_Die *found)
{
	return search_scope(unit, name, found, 0);
}

bool debuginfo_find_pointee(struct debuginfo *info, const char *unit, const char *name,
			    struct debuginfo_type *type)
{
	Dwarf_Die die;

	return search_units(info, unit, search_pointees, name, &die) && describe(&die, type);
}

/* In bits. A union's members have no location, which means 0. */
static uint64_t position_of(Dwarf_Die *member)
{
	uint64_t bit, byte;

	if (get_number(member, DW_AT_data_bit_offset, &bit))
		return bit;
	if (!get_number(member, DW_AT_data_member_location, &byte))
		byte = 0;
	if (!get_number(member, DW_AT_bit_offset, &bit))
		return 8 * byte;
	/* Up to DWARF 4, GCC counts down from the top of the word that holds a bit-field. */
	return 8 * (byte + dwarf_bytesize(member)) - bit - dwarf_bitsize(member);
}

/* Adds the member's position in @record to @position. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static bool search_members(Dwarf_Die *record, const char *name, size_t length, Dwarf_Die *found,
			   uint64_t *position, int depth)
{
	Dwarf_Die die, inner;

	for (bool more = first_child(record, &die); more; more = next_sibling(&die)) {
		if (dwarf_tag(&die) != DW_TAG_member || dwarf_hasattr(&die, DW_AT_declaration))
			continue;
		if (is_called(&die, name, length))
			*found = die;
		else if (dwarf_diename(&die) || depth == DEPTH_MAX || !get_type(&die, &inner) ||
			 !search_members(&inner, name, length, found, position, depth + 1))
			continue;
		*position += position_of(&die);
		return true;
	}
	return false;
}

bool debuginfo_find_member(struct debuginfo *info, struct debuginfo_type record, const char *path,
			   struct debuginfo_member *member)
{
	uint64_t position = 0;
	Dwarf_Die type, die;

	if (!dwarf_offdie(info->dwarf, record.entry, &type))
		return false;
	do {
		size_t length = strcspn(path, ".");

		if (!search_members(&type, path, length, &die, &position, 0) ||
		    !get_type(&die, &type))
			return false;
		path += length;
	} while (*path++);
	member->offset = position / 8;
	member->shift = position % 8;
	member->bits = dwarf_hasattr(&die, DW_AT_bit_size) ? dwarf_bitsize(&die) : 0;
	return describe(&type, &member->type);
}
