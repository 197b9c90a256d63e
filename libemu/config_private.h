/* SPDX-License-Identifier: MIT */
/* What the config*.c files share. */
#ifndef LIBEMU_CONFIG_PRIVATE_H
#define LIBEMU_CONFIG_PRIVATE_H

#include <stdbool.h>

#include "libemu/config.h"
#include "libemu/units.h"

#define EMU_SECTION_MAX 64
#define EMU_MAX_CHANGES 4096

/* In the order of printing. A section's options stay together, and those of peers come last. */
enum emu_option_id {
	EMU_OPTION_WORLD,
	EMU_OPTION_RANKS_PER_NODE,
	EMU_OPTION_HOST_DELAY,
	EMU_OPTION_HOST_RATE,
	EMU_OPTION_RATE,
	EMU_OPTION_LATENCY,
	EMU_OPTION_MTU,
	EMU_OPTION_FRAMING,
	EMU_OPTION_BURST,
	EMU_OPTION_WINDOW,
	EMU_OPTION_QUEUE,
	EMU_OPTION_JITTER,
	EMU_OPTION_LOSS,
	EMU_OPTION_SEED,
	EMU_OPTION_MODE,
	EMU_OPTION_THINNING,
	EMU_OPTION_TRANSPORT,
	EMU_OPTION_GPUDIRECT,
	EMU_OPTION_EFFICIENCY,
	EMU_OPTION_NODE_RATE,
	EMU_OPTION_NODE_LATENCY,
	EMU_OPTION_NODE_EFFICIENCY,
	EMU_OPTION_INTERCONNECT,
	EMU_OPTION_NICS,
	EMU_OPTION_STAGING_RATE,
	EMU_OPTION_STAGING_LATENCY,
	EMU_OPTION_TOPOLOGY,
	EMU_OPTION_LEAF_PORTS,
	EMU_OPTION_OVERSUBSCRIPTION,
	EMU_OPTION_UPLINKS,
	EMU_OPTION_SPINE_LATENCY,
	EMU_OPTION_ROUTING,
	EMU_OPTION_PLACEMENT,
	EMU_OPTION_BACKGROUND,
	EMU_OPTION_SITES,
	EMU_OPTION_WAN_RATE,
	EMU_OPTION_WAN_LATENCY,
	EMU_OPTION_TP,
	EMU_OPTION_CP,
	EMU_OPTION_EP,
	EMU_OPTION_PP,
	EMU_OPTION_ORDER,
	EMU_OPTION_SCHEDULE,
	EMU_OPTION_MICRO_BATCHES,
	EMU_OPTION_CHUNKS,
	EMU_OPTION_TENSORS,
	EMU_OPTION_FORWARD,
	EMU_OPTION_BACKWARD,
	EMU_OPTION_SCALE,
	EMU_OPTION_DISTRIBUTION,
	EMU_OPTION_SIGMA,
	EMU_OPTION_STRAGGLERS_SEED,
	EMU_OPTION_BITS,
	EMU_OPTION_BUCKET,
	EMU_OPTION_MIN_ELEMENTS,
	EMU_OPTION_LAYERS,
	EMU_OPTION_CODEC_RATE,
	EMU_OPTION_NIC_RATIO,
	EMU_OPTION_NIC_LATENCY,
	EMU_OPTION_ALGORITHM,
	EMU_OPTION_SERVERS,
	EMU_OPTION_PLUGIN_PATH,
	EMU_OPTION_PLUGIN_ARGUMENT,
	EMU_OPTION_PEER_DELAY,
	EMU_OPTION_PEER_RATE,
	EMU_OPTION_PEER_LATENCY,
	EMU_OPTION_PEER_JITTER,
	EMU_OPTION_PEER_LOSS,
	EMU_OPTION_PEER_FORWARD,
	EMU_OPTION_PEER_BACKWARD,
	EMU_OPTION_PEER_SLOWDOWN,
	EMU_OPTION_PEER_DIES,
	EMU_OPTION_PEER_STALLS,
	EMU_OPTION_PEER_STALL_FOR,
	EMU_NR_OPTIONS,
	EMU_NR_GLOBAL_OPTIONS = EMU_OPTION_PEER_DELAY,
	EMU_NR_PEER_OPTIONS = EMU_NR_OPTIONS - EMU_NR_GLOBAL_OPTIONS,
};

struct emu_section {
	const char *name;    /* NULL if it is unknown */
	int64_t first, last; /* a [peer] section's ranks; first > last if there are none */
	int64_t at_ns;	     /* of an [at T] section, whose name is "link" or "peer"; or EMU_AUTO */
};

/* A [peer] section as it was given, before later layers cut it up. */
struct emu_peer_origin {
	int64_t last;
	char *where;
};

struct emu_origins {
	char *where[EMU_NR_GLOBAL_OPTIONS];
	bool refused[EMU_NR_GLOBAL_OPTIONS]; /* already reported, so no ground for further errors */
	struct emu_peer_origin *peers;
	size_t nr_peers;
};

/* config_sections.c. Here and below, failures are -1, with the cause in @why. */

/* After a failure @section holds the best guess, so that its keys can still be checked. */
int emu_section_parse(const char *text, struct emu_section *section, char why[EMU_WHY_MAX]);
const char *emu_section_spell(const struct emu_section *section, char text[EMU_SECTION_MAX]);

/* config_table.c */

struct emu_option_type {
	int (*parse)(const char *text, int64_t *value, char why[EMU_WHY_MAX]);
	const char *(*format)(int64_t value, char text[EMU_UNIT_MAX]);
	bool may_be_auto;
	/* Instead of the functions: */
	const char *const *words; /* an enum's names */
	bool text, path;	  /* the field is a string; and names a file */
};

struct emu_option {
	const char *section, *key;
	size_t offset;
	const struct emu_option_type *type;
	int64_t initial, min, max;
};

extern const struct emu_option emu_options[EMU_NR_OPTIONS];

/* config_options.c */

/* Returns an enum emu_option_id. @section is NULL for a key that stands before any. */
int emu_option_find(const char *section, const char *key, char why[EMU_WHY_MAX]);
int emu_option_parse(int id, const char *text, int64_t *value, char why[EMU_WHY_MAX]);
const char *emu_option_key(int id);
/* @owner is a struct emu_config, or for a peer's option a struct emu_peer_config. */
int64_t *emu_option_field(void *owner, int id);
/* NULL unless the option is a text. */
char **emu_option_text(struct emu_config *config, int id);
/* NULL for a value that stands for its not being given. */
const char *emu_option_spell(int id, int64_t value, char text[EMU_UNIT_MAX]);
void emu_peer_config_init(struct emu_peer_config *peer, int64_t first, int64_t last);

/* Calls @visit with every setting in canonical spelling. Stops at, and returns, a failure. */
typedef int emu_setting_visitor(const char *section, const char *key, const char *value,
				void *context);
int emu_config_visit(const struct emu_config *config, emu_setting_visitor *visit, void *context);

/* config_peers.c */

/* Sets one option of these ranks, and leaves their others. Returns 0, or -1 without memory. */
int emu_config_lay_peers(struct emu_config *config, int64_t first, int64_t last, int id,
			 int64_t value);

/* config_changes.c */

/* Replaces one of the same time, ranks and option. */
int emu_config_add_change(struct emu_config *config, const struct emu_change *change,
			  char why[EMU_WHY_MAX]);

/* config.c. These return the number of errors. */

__attribute__((format(printf, 3, 4))) int emu_complain(FILE *errors, const char *origin,
						       const char *format, ...);
/* Parses a section's name into @section, for the emu_config_apply() of its keys. */
int emu_config_enter(struct emu_config *config, const char *text, struct emu_section *section,
		     const char *origin, FILE *errors);
int emu_config_apply(struct emu_config *config, const struct emu_section *section, int id,
		     const char *text, const char *origin, FILE *errors);

/* For a file or line that could not be read, and may well have held the world. */
void emu_config_excuse_world(struct emu_config *config);

#endif
