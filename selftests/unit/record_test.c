// SPDX-License-Identifier: MIT
#include "kselftest_harness.h"

#include "libemu/analysis/record.h"

/* Lines are written with ' for ", which read_text() puts right. */
#define CONFIG "'config':{'cluster':{'world':'8'},'link':{'rate':'1gbit'}}"
#define RUN "{'type':'run','format':1,'engine':'user','command':['a','b c'],'start':5," CONFIG "}\n"
#define OP(fields) "{'type':'op','op':'broadcast','ranks':8,'bytes':64," fields "}\n"
#define UPDATE "{'type':'update','time':30,'cpu':20,'optimizer':1}\n"
#define EXIT "{'type':'exit','time':99,'status':3,'reason':'exited'}\n"

FIXTURE(file)
{
	struct emu_record record;
	char why[EMU_WHY_MAX];
};

FIXTURE_SETUP(file)
{
	memset(self, 0, sizeof(*self));
}

FIXTURE_TEARDOWN(file)
{
	emu_record_free(&self->record);
}

static int read_bytes(FIXTURE_DATA(file) * self, const char *text, size_t size)
{
	FILE *file = tmpfile();
	int err;

	for (size_t i = 0; file && i < size; i++)
		fputc(text[i] == '\'' ? '"' : text[i], file);
	if (!file || fseek(file, 0, SEEK_SET))
		abort();
	emu_record_free(&self->record);
	err = emu_record_read(&self->record, file, self->why);
	fclose(file);
	return err;
}

static int read_text(FIXTURE_DATA(file) * self, const char *text)
{
	return read_bytes(self, text, strlen(text));
}

static bool refuses(FIXTURE_DATA(file) * self, const char *text, const char *cause)
{
	return read_text(self, text) == -1 && strstr(self->why, cause);
}

TEST_F(file, the_run_and_its_end)
{
	const struct emu_record *record = &self->record;

	ASSERT_EQ(0, read_text(self, RUN "{'type':'process','pid':7,'torch':'2.9.0'}\n"
					 "{'type':'usage','peak_bytes':900,'daemon_cpu':4}\n"
					 "{'type':'usage','peak_bytes':0,'daemon_cpu':6}\n" EXIT));
	EXPECT_EQ(8, record->config.world);
	EXPECT_EQ(1000000000, record->config.rate_bits_per_s);
	EXPECT_STREQ("user", record->engine);
	EXPECT_STREQ("2.9.0", record->torch);
	ASSERT_EQ(2, record->nr_arguments);
	EXPECT_STREQ("b c", record->command[1]);
	EXPECT_EQ(900, record->peak_bytes);
	EXPECT_EQ(6, record->daemon_cpu);
	EXPECT_EQ(99, record->end);
	EXPECT_EQ(3, record->exit_status);
	EXPECT_STREQ("exited", record->exit_reason);
}

TEST_F(file, operations_come_in_the_order_of_issue)
{
	const struct emu_record_op *ops;

	ASSERT_EQ(0, read_text(self, RUN OP("'issue':20,'start':21,'end':22,'lag':-4")
					     OP("'issue':10,'start':11,'invented':'kept'")));
	ASSERT_EQ(2, self->record.nr_ops);
	ops = self->record.ops;
	EXPECT_EQ(EMU_OP_BROADCAST, ops[0].op.kind);
	EXPECT_EQ(EMU_INVENTED_KEPT, ops[0].invented);
	EXPECT_FALSE(emu_op_finished(&ops[0]));
	EXPECT_EQ(22, ops[1].end);
	EXPECT_EQ(-4, ops[1].lag);
	EXPECT_EQ(EMU_ABSENT, ops[1].planned);
}

TEST_F(file, in_whatever_order_they_are_written)
{
	/* Neighbours swapped, blocks of 16 reversed, and all reversed. */
	static const int masks[] = { 1, 15, 127 };

	for (size_t i = 0; i < sizeof(masks) / sizeof(*masks); i++) {
		char text[16384] = RUN;

		for (int n = 0; n < 128; n++)
			sprintf(text + strlen(text), OP("'start':%d"), n ^ masks[i]);
		ASSERT_EQ(0, read_text(self, text));
		ASSERT_EQ(128, self->record.nr_ops);
		for (int n = 0; n < 128; n++)
			ASSERT_EQ(n, self->record.ops[n].start);
	}
}

TEST_F(file, times_are_exact_after_years_of_uptime)
{
	ASSERT_EQ(0, read_text(self, RUN OP("'start':100000000000000001")));
	EXPECT_EQ(100000000000000001, self->record.ops[0].start);
}

TEST_F(file, a_cut_anywhere_keeps_the_whole_lines)
{
	const char *text = RUN UPDATE EXIT;
	size_t size;

	for (size = strlen(RUN); size < strlen(text) - 1; size++) {
		if (read_bytes(self, text, size) ||
		    self->record.nr_updates != (size >= strlen(RUN UPDATE) - 1) ||
		    self->record.nr_damaged || self->record.exit_reason)
			break;
	}
	EXPECT_EQ(strlen(text) - 1, size);
}

TEST_F(file, zeros_after_a_crash_are_a_cut)
{
	static const char text[] = RUN UPDATE "\0\0\0\0";

	ASSERT_EQ(0, read_bytes(self, text, sizeof(text)));
	EXPECT_EQ(1, self->record.nr_updates);
	EXPECT_EQ(0, self->record.nr_damaged);
}

TEST_F(file, a_line_appended_to_a_cut_one_is_read)
{
	ASSERT_EQ(0, read_text(self, RUN "{'type':'op','ran" EXIT));
	EXPECT_STREQ("exited", self->record.exit_reason);
	EXPECT_EQ(1, self->record.nr_damaged);
}

TEST_F(file, what_a_later_version_adds_is_skipped)
{
	ASSERT_EQ(0, read_text(self, RUN "{'type':'omen','start':'soon'}\n"
					 "{'type':'op','op':'scan','ranks':8,'bytes':1,'start':6,"
					 "'invented':'dreamt','more':[{}]}\n"));
	EXPECT_EQ(0, self->record.nr_damaged);
	ASSERT_EQ(1, self->record.nr_ops);
	EXPECT_EQ(EMU_OP_KINDS, self->record.ops[0].op.kind);
	EXPECT_EQ(EMU_INVENTED_OTHER, self->record.ops[0].invented);
}

TEST_F(file, an_unknown_setting_is_a_note)
{
	ASSERT_EQ(0, read_text(self, "{'type':'run','format':1,'start':0,"
				     "'config':{'cluster':{'world':'8','colour':'red'}}}\n"));
	ASSERT_EQ(1, self->record.notes.count);
	EXPECT_NE(NULL, strstr(self->record.notes.note[0].text, "colour"));
}

TEST_F(file, damaged_lines_are_counted_and_skipped)
{
	/* clang-format off */
	ASSERT_EQ(0, read_text(self, RUN UPDATE
			       "noise\n"
			       "[1]\n"
			       "{'type':'Update ','time':40}\n"
			       "{'type':'update'}\n"
			       "{'type':'wait','start':9,'end':8}\n"
			       OP("'start':'7'")
			       OP("'start':-7")
			       OP("'start':7,'end':6")
			       OP("'start':1e300")
			       OP("'start':NaN")
			       OP("'start':18446744073709551615")
			       UPDATE));
	/* clang-format on */
	EXPECT_EQ(11, self->record.nr_damaged);
	EXPECT_EQ(3, self->record.first_damaged);
	EXPECT_EQ(2, self->record.nr_updates);
	EXPECT_EQ(0, self->record.nr_ops + self->record.nr_waits);
}

TEST_F(file, a_change_has_the_rate_from_then_on)
{
	/* clang-format off */
	ASSERT_EQ(0, read_text(self, RUN OP("'start':7")
			       "{'type':'link','time':8,'change':'a','config':{}}\n"
			       "{'type':'link','time':9,'change':'b',"
			       "'config':{'link':{'rate':'5mbit'}}}\n"
			       "{'type':'link','time':10,'change':'c','config':{'link':7}}\n"));
	/* clang-format on */
	ASSERT_EQ(3, self->record.nr_changes);
	EXPECT_EQ(1000000000, self->record.changes[0].rate_bits_per_s);
	EXPECT_EQ(5000000, self->record.changes[1].rate_bits_per_s);
	EXPECT_EQ(5000000, self->record.changes[2].rate_bits_per_s);
	EXPECT_EQ(1000000000, self->record.config.rate_bits_per_s);
}

TEST_F(file, only_the_first_faults_are_kept)
{
	char text[8192] = RUN "{'type':'fault','text':'when?'}\n";

	for (int i = 0; i < EMU_MAX_FAULTS + 3; i++)
		sprintf(text + strlen(text), "{'type':'fault','time':%d,'text':'f%d'}\n", 10 + i,
			i);
	ASSERT_EQ(0, read_text(self, text));
	ASSERT_EQ(EMU_MAX_FAULTS, self->record.nr_faults);
	EXPECT_EQ(3, self->record.faults_omitted);
	EXPECT_EQ(11, self->record.faults[1].time);
	EXPECT_STREQ("f1", self->record.faults[1].text);
	EXPECT_EQ(1, self->record.nr_damaged);
}

TEST_F(file, as_an_editor_saves_it)
{
	ASSERT_EQ(0, read_text(self, "\ufeff" RUN "\r\n  { 'time': 8, 'type': 'update' } \r\n\n"));
	EXPECT_EQ(1, self->record.nr_updates);
	EXPECT_EQ(0, self->record.nr_damaged);
}

TEST_F(file, refusals_name_their_cause)
{
	EXPECT_TRUE(refuses(self, "", "empty"));
	EXPECT_TRUE(refuses(self, "\n\n", "empty"));
	EXPECT_TRUE(refuses(self, "step,loss\n1,2.5\n", "not a record"));
	EXPECT_TRUE(refuses(self, "{'format':1,'loss':2.5}\n", "not a record"));
	EXPECT_TRUE(refuses(self, "{'type':'run','form", "not a record"));
	EXPECT_TRUE(refuses(self, UPDATE, "not a record"));
	EXPECT_TRUE(refuses(self, "{'type':'run','format':2,'version':'3.1'}\n",
			    "format 2, from trainemu 3.1"));
	EXPECT_TRUE(refuses(self, "{'type':'run','format':1,'start':0}\n", "cluster.world"));
	EXPECT_TRUE(
		refuses(self, "{'type':'run','format':'1','start':0," CONFIG "}", "\"format\""));
	EXPECT_TRUE(refuses(self, RUN EXIT RUN, "second run starts on line 3"));
}

TEST_HARNESS_MAIN
