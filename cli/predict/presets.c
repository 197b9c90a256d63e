// SPDX-License-Identifier: MIT
/* The catalog's models, GPUs and stacks. */
#include <ctype.h>
#include <sys/stat.h>

#include "cli/cli.h"
#include "cli/predict/catalog.h"
#include "cli/preset.h"
#include "libemu/spelling.h"
#include "libemu/text.h"

/* A preset's name never has a slash, so ./NAME is always the file. */
static char *find_file(struct preset *preset, char **path)
{
	const struct emu_keys *keys = preset->keys;
	const char *name = preset->asked;
	char why[EMU_PRESET_WHY_MAX], *folder = format_text("share/trainemu/%ss", keys->section);
	const char *suffix = strrchr(name, '.') ?: "";
	struct stat status;
	bool exists = !stat(name, &status);

	*path = strchr(name, '/') ? NULL : preset_path(folder, name, why);
	free(folder);
	preset->installed = *path;
	if (*path)
		return NULL;
	if (!exists && !strchr(name, '/') && strcasecmp(suffix, ".ini") != 0 &&
	    strcasecmp(suffix, ".json") != 0)
		return format_text("%s: %s", keys->section, why);
	*path = format_text(
		"%s%s", name,
		exists && S_ISDIR(status.st_mode) && keys == &emu_model_keys ? "/config.json" : "");
	return NULL;
}

static int read_file(struct preset *preset, const char *path, char why[EMU_WHY_MAX])
{
	char *text = preset->keys == &emu_model_keys ? emu_text_read(path, why) : NULL;
	bool json = text && (*emu_text_trim(text) == '{' || strcasestr(basename(path), ".json"));
	int err = json ? emu_model_read_json(&preset->model, text, why) :
			 emu_keys_read(preset->keys, &preset->model, path, NULL, why);

	free(text);
	return err < 0 ? -1 : 0;
}

/* Each kind of preset begins with its name, which must be able to head a section. */
static char *name_of(struct preset *preset)
{
	return preset->model.name;
}

static void name_after(struct preset *preset, const char *path)
{
	const char *file = basename(path), *suffix = strrchr(file, '.') ?: file + strlen(file);
	char *name = name_of(preset);

	if (!*name)
		snprintf(name, EMU_NAME_MAX, "%.*s", (int)(suffix - file), file);
	for (; *name; name++)
		if (!isalnum((unsigned char)*name) && !strchr("-_. ", *name))
			*name = '_';
}

static void forget_fit(struct preset *preset)
{
	for (const struct emu_key *key = preset->keys->keys; key->name; key++)
		if (key->doubt && *emu_key_number(key, &preset->model))
			*emu_key_number(key, &preset->model) = key->initial;
}

/* A key that is changed makes it another GPU or stack, unless that only leaves some room. */
static bool is_altered(const struct request *request, const struct emu_keys *keys)
{
	for (size_t i = 0; i < request->nr_overrides; i++) {
		const struct emu_key *key = request->overrides[i].key;

		if (request->overrides[i].keys == keys && !strstr(key->name, "validated") &&
		    (keys != &emu_gpu_keys || key->kind != EMU_KEY_SIZE))
			return true;
	}
	return request->afresh;
}

static char *read_preset(const struct request *request, struct preset *preset)
{
	char why[EMU_WHY_MAX], *path = NULL, *error = find_file(preset, &path);
	int fitted = 0;

	emu_keys_init(preset->keys, &preset->model);
	if (path && read_file(preset, path, why))
		error = format_text("%s: %s", path, why);
	if (path)
		name_after(preset, path);
	free(path);
	if (error || preset->keys == &emu_model_keys)
		return error;
	if (request->afresh)
		forget_fit(preset);
	if (request->fitted)
		fitted = emu_keys_read(preset->keys, &preset->model, request->fitted,
				       name_of(preset), why);
	if (request->fitted && !fitted)
		fitted = emu_keys_read(preset->keys, &preset->model, request->fitted, preset->asked,
				       why);
	if (fitted < 0)
		return format_text("%s: %s", request->fitted, why);
	preset->fitted = fitted;
	if (is_altered(request, preset->keys))
		*(preset->keys == &emu_gpu_keys ? &preset->gpu.validated :
						  &preset->stack.validated_gpus) = 0;
	request_override(request, preset->keys, &preset->model, 0);
	if (preset->keys == &emu_gpu_keys &&
	    !(preset->gpu.tflops && preset->gpu.memory && preset->gpu.memory_rate))
		return format_text("%s: a GPU needs tflops, memory and memory_rate", preset->asked);
	return NULL;
}

/* The other names of a GPU or stack lead to the same preset, so that a fit has one set of keys. */
char *catalog_preset(struct catalog *catalog, const struct emu_keys *keys, const char *name,
		     struct preset **found)
{
	struct preset *preset = catalog->presets;
	char *error;

	while (preset && (preset->keys != keys || strcmp(preset->asked, name) != 0))
		preset = preset->next;
	if (!preset) {
		preset = must(calloc(1, sizeof(*preset)));
		*preset = (struct preset){ catalog->presets, keys, .asked = must(strdup(name)) };
		error = read_preset(catalog->request, preset);
		if (error) {
			free(preset->asked);
			free(preset);
			return error;
		}
		catalog->presets = preset;
	}
	*found = preset;
	for (struct preset *older = preset->next; older && keys != &emu_model_keys;
	     older = older->next)
		if (older->keys == keys && preset->installed && older->installed &&
		    emu_same_name(name_of(older), name_of(preset)))
			*found = older;
	return NULL;
}

char *catalog_model(struct catalog *catalog, const char *name, struct emu_model *model)
{
	struct preset *preset = NULL;
	char *error = catalog_preset(catalog, &emu_model_keys, name, &preset);

	if (preset)
		*model = preset->model;
	return error;
}
