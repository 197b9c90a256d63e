// SPDX-License-Identifier: MIT
/* The table of a model's layers, with the bits that each is compressed to. */
#include "libemu/csv.h"
#include "libemu/whatif/compression.h"

#define MOST_BITS 16
#define UNCOMPRESSED 32

static int read_count(const struct emu_csv *csv, int column, const char *name, int64_t *value,
		      char why[EMU_WHY_MAX])
{
	char cause[EMU_WHY_MAX];

	if (!emu_parse_count(emu_csv_cell(csv, column), value, cause))
		return 0;
	return emu_refuse(why, "line %u: %s %s", csv->line, name, cause);
}

static int read_rows(struct emu_csv *csv, const struct emu_compression_config *compression,
		     struct emu_layer_mix *mix, char why[EMU_WHY_MAX])
{
	int sizes = emu_csv_find(csv, "elements"), widths = emu_csv_find(csv, "bits"),
	    columns = csv->count, more;
	double all = 0, coded = 0, bits_in_all = 0;

	if (sizes < 0)
		return emu_refuse(why,
				  "its first row must name the columns, as in: name,elements,bits");
	while ((more = emu_csv_next(csv, why)) > 0) {
		int64_t elements, bits = compression->bits;
		bool own = *emu_csv_cell(csv, widths);

		if (*emu_csv_cell(csv, columns))
			return emu_refuse(why, "line %u has more columns than the first",
					  csv->line);
		if (read_count(csv, sizes, "elements", &elements, why) ||
		    (own && read_count(csv, widths, "bits", &bits, why)))
			return -1;
		if (bits > MOST_BITS && bits != UNCOMPRESSED)
			return emu_refuse(
				why, "line %u: bits go from 1 to %d; 0 or %d leave a layer alone",
				csv->line, MOST_BITS, UNCOMPRESSED);
		all += elements;
		if (!bits || bits == UNCOMPRESSED || elements < compression->min_elements)
			continue;
		coded += elements;
		bits_in_all += (double)bits * elements;
	}
	if (more < 0)
		return -1;
	if (!coded)
		return emu_refuse(why,
				  "it compresses no layer; give bits there, or compression.bits");
	*mix = (struct emu_layer_mix){ coded / all, bits_in_all / coded };
	return 0;
}

int emu_layers_read(const struct emu_compression_config *compression, struct emu_layer_mix *mix,
		    char why[EMU_WHY_MAX])
{
	struct emu_csv csv;
	int err = emu_csv_open(&csv, compression->layers, why);

	if (!err)
		err = emu_csv_next(&csv, why) < 0 ? -1 : read_rows(&csv, compression, mix, why);
	emu_csv_close(&csv);
	return err;
}
