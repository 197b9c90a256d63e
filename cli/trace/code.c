// SPDX-License-Identifier: MIT
#include "cli/trace/code.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"

#define VERSION_HIDDEN 0x8000
#define STACK_POINTER 7 /* in DWARF's numbering */
#define RET 0xc3

struct code {
	Elf *elf;
	Dwarf_CFI *frames;
	const char *bytes;
	size_t size;
};

struct code *code_open(int fd)
{
	struct code *code = must(calloc(1, sizeof(*code)));
	GElf_Ehdr header;

	elf_version(EV_CURRENT);
	code->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	code->bytes = elf_rawfile(code->elf, &code->size);
	if (code->bytes && gelf_getehdr(code->elf, &header) && header.e_machine == EM_X86_64) {
		code->frames = dwarf_getcfi_elf(code->elf);
		return code;
	}
	code_close(code);
	return NULL;
}

void code_close(struct code *code)
{
	dwarf_cfi_end(code->frames);
	elf_end(code->elf);
	free(code);
}

static Elf_Data *find_section(struct code *code, const char *name, GElf_Shdr *header)
{
	size_t names;

	if (elf_getshdrstrndx(code->elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(code->elf, section));)
		if (gelf_getshdr(section, header) &&
		    !strcmp(elf_strptr(code->elf, names, header->sh_name) ?: "", name))
			return elf_getdata(section, NULL);
	return NULL;
}

static bool locate(struct code *code, struct symbol *symbol)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(code->elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD ||
		    symbol->address - segment.p_vaddr >= segment.p_filesz)
			continue;
		symbol->offset = symbol->address - segment.p_vaddr + segment.p_offset;
		return symbol->offset < code->size && symbol->size <= code->size - symbol->offset;
	}
	return false;
}

bool code_find(struct code *code, const char *name, struct symbol *symbol)
{
	size_t length = strcspn(name, "*");
	GElf_Shdr header;
	Elf_Data *versions = find_section(code, ".gnu.version", &header);
	Elf_Data *symbols = find_section(code, ".dynsym", &header);
	GElf_Sym entry;

	for (int i = 0; gelf_getsym(symbols, i, &entry); i++) {
		const char *found = elf_strptr(code->elf, header.sh_link, entry.st_name);
		GElf_Versym version = 0;

		if (!found || strncmp(found, name, length + !name[length]) != 0)
			continue;
		gelf_getversym(versions, i, &version);
		if (entry.st_shndx == SHN_UNDEF || GELF_ST_TYPE(entry.st_info) != STT_FUNC ||
		    version & VERSION_HIDDEN)
			continue;
		*symbol = (struct symbol){ entry.st_value, .size = entry.st_size };
		return locate(code, symbol);
	}
	return false;
}

/* Whether only the return address is on the stack. Sets *@end to where that row of the table ends.
 */
static bool is_frameless(Dwarf_Frame *frame, Dwarf_Addr *end)
{
	Dwarf_Op *rule;
	size_t length;

	dwarf_frame_info(frame, NULL, end, NULL);
	return !dwarf_frame_cfa(frame, &rule, &length) && length == 1 &&
	       rule->atom == DW_OP_bregx && rule->number == STACK_POINTER &&
	       rule->number2 == sizeof(void *);
}

/*
 * A probe in the middle of an instruction would corrupt the job. Each row of the unwinding table
 * begins with an instruction, and one begins wherever an epilogue has taken the frame down.
 */
int code_returns(struct code *code, const struct symbol *symbol, uint64_t *offsets, int room)
{
	bool has_frame = false;
	int count = 0;

	for (Dwarf_Addr at = symbol->address, end = 0; at - symbol->address < symbol->size;
	     at = end) {
		uint64_t offset = symbol->offset + (at - symbol->address);
		Dwarf_Frame *frame;
		bool frameless;

		if (dwarf_cfi_addrframe(code->frames, at, &frame))
			return 0;
		frameless = is_frameless(frame, &end);
		free(frame);
		if (end <= at || count == room)
			return 0;
		has_frame |= !frameless;
		if (frameless && (unsigned char)code->bytes[offset] == RET)
			offsets[count++] = offset;
	}
	return has_frame ? count : CODE_LEAF;
}

bool code_number_after(struct code *code, const char *words, char *text, size_t size)
{
	GElf_Shdr header;
	const Elf_Data *data = find_section(code, ".rodata", &header);
	const char *at = data ? data->d_buf : NULL, *end = at ? at + data->d_size : NULL;
	size_t length = 0;

	while (at && !length && (at = memmem(at, end - at, words, strlen(words)))) {
		at += strlen(words);
		while (length + 1 < size && at < end && *at && strchr("0123456789.", *at))
			text[length++] = *at++;
	}
	text[length] = '\0';
	return length;
}
