// SPDX-License-Identifier: MIT
/* INI files as people save them, and as they get them wrong. */
#include "selftests/unit/config_fixture.h"

/* Each says world = 8 and rate = 10gbit. Most are lines that iniparser alone gets wrong. */
static const char *const spellings[] = {
	"\xef\xbb\xbf[cluster]\nworld = 8\n\xef\xbb\xbf[link]\nrate = 10gbit\n",
	"[cluster]\r\nworld = 8\r\n[link]\r\nrate = 10gbit\r\n",
	"[cluster]\rworld = 8\r[link]\rrate = 10gbit",
	"[CLUSTER]\nWorld = 8\n[Link]\nRATE = 10GBit\n",
	"  [ cluster ]\n\tworld=8\n\n    [link]\t\n        rate\t=\t10gbit  \n",
	"[cluster] ; n = 4\nworld = 8;ranks\n[link]#[peer 1]\nrate = 10gbit # isn't 1gbit\n",
	"[cluster]\n; in C:\\jobs\\\nworld = 8\n[link]\nrate = 10gbit ; \\",
	"[cluster]\nworld = \"8\"\n[link]\nrate = '10gbit' ; quoted\n",
	"[cluster]\nworld: 8\n[link]\nrate\u00a0=\u00a010\u00a0gbit\n",
	"[link]\nmtu = 1500\n[cluster]\nworld = 8\n[link]\nrate = 10gbit\n; caf\xe9\n",
};

TEST_F(config, untidy_files_read_like_clean_ones)
{
	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		self->config.world = self->config.rate_bits_per_s = 0;
		EXPECT_EQ(0, read_text(self, spellings[i]));
		EXPECT_EQ(8, self->config.world);
		EXPECT_EQ(10000000000, self->config.rate_bits_per_s);
	}
	EXPECT_STREQ("", messages(self));
}

TEST_F(config, utf16_in_either_byte_order)
{
	static const char little[] = "\xff\xfe[\0l\0i\0n\0k\0]\0\n\0m\0t\0u\0=\0\x36\0\x30\0\x30\0";
	static const char big[] = "\xfe\xff\0[\0l\0i\0n\0k\0]\0\n\0m\0t\0u\0=\0\x37\0\x30\0\x30";

	EXPECT_EQ(0, read_bytes(self, little, sizeof(little) - 1));
	EXPECT_EQ(600, self->config.mtu);
	EXPECT_EQ(0, read_bytes(self, big, sizeof(big) - 1));
	EXPECT_EQ(700, self->config.mtu);
	EXPECT_EQ(1, read_bytes(self, big, sizeof(big) - 2));
}

TEST_F(config, long_lines)
{
	char text[8192];

	snprintf(text, sizeof(text), "[link] ; %04000d\nmtu = %3000d\n", 0, 9000);
	EXPECT_EQ(0, read_text(self, text));
	EXPECT_EQ(9000, self->config.mtu);
	snprintf(text, sizeof(text), "[link]\nmtu = %04000d\n", 1500);
	EXPECT_EQ(1, read_text(self, text));
	EXPECT_STREQ("job.ini:2: the value is too long\n", messages(self));
}

TEST_F(config, wrong_settings_all_come_in_one_run)
{
	EXPECT_EQ(9, read_text(self, "world = 8\r\n"
				     "\r\n"
				     "[lnik]\r\n"
				     "latncy = 5us\r\n"
				     "mtu = 100\r\n"
				     "framing = ethrenet\r\n"
				     "delay = 2ms\r\n"
				     "loss\033 = 1%\r\n"
				     "burst =\r\n"
				     "[gpu]\r\n"
				     "name = h100\r\n"));
	EXPECT_STREQ(
		"job.ini:1: key \"world\" has no section (it belongs in [cluster])\n"
		"job.ini:3: unknown section [lnik]; did you mean \"link\"?\n"
		"job.ini:4: unknown key \"latncy\" in [link]; did you mean \"latency\"?\n"
		"job.ini:5: mtu \"100\" is out of range (576 to 65535)\n"
		"job.ini:6: framing \"ethrenet\" is unknown; did you mean \"ethernet\"?\n"
		"job.ini:7: unknown key \"delay\" in [link] (it belongs in [peer N]); "
		"expected rate, latency, mtu, framing, burst, window, queue, jitter, loss, seed, mode, thinning, transport, gpudirect or efficiency\n"
		"job.ini:8: unknown key \"loss?\" in [link]; did you mean \"loss\"?\n"
		"job.ini:9: burst has no value\n"
		"job.ini:10: unknown section [gpu]; expected cluster, link, node, fabric, wan, parallel, stragglers, compression, collective, plugin, peer or at\n",
		messages(self));
}

TEST_F(config, wrong_syntax_does_not_hide_later_lines)
{
	EXPECT_EQ(7, read_text(self, "[link\n"
				     "rate 10gbit ; a = b\n"
				     "= 5\n"
				     "rate = \"10gbit\n"
				     "rate = \"1\"0gbit\n"
				     "latency = 5us \\\n"
				     "mtu = 9000\n"
				     "[cluster] world = 8\n"));
	EXPECT_EQ(9000, self->config.mtu);
	EXPECT_EQ(0, emu_config_check(&self->config, self->errors));
	EXPECT_STREQ("job.ini:1: the section's name lacks its closing ]\n"
		     "job.ini:2: expected KEY = VALUE or [SECTION]\n"
		     "job.ini:3: expected KEY = VALUE or [SECTION]\n"
		     "job.ini:4: quotes must enclose the whole value, and no comment\n"
		     "job.ini:5: quotes must enclose the whole value, and no comment\n"
		     "job.ini:6: a backslash neither escapes nor continues a line here; remove it\n"
		     "job.ini:8: only a comment may follow a section's name\n",
		     messages(self));
}

TEST_F(config, messages_are_valid_utf8)
{
	EXPECT_EQ(1, read_text(self, "caf\u00e9 or caf\xe9 = 1\n"));
	EXPECT_STREQ("job.ini:1: key \"caf\u00e9 or caf?\" has no section\n", messages(self));
}

TEST_F(config, duplicates_and_overlaps_cite_both_lines)
{
	EXPECT_EQ(2, read_text(self, "[link]\nmtu = 1500\n[peer 8-15]\ndelay = 1ms\n"
				     "[LINK]\nMTU = 9000\n[peer 2-9]\ndelay = 2ms\n"));
	EXPECT_STREQ("job.ini:6: mtu is already set on line 2\n"
		     "job.ini:8: the delay of peer 8 is already set on line 4; "
		     "ranges in one file may not overlap\n",
		     messages(self));
}

TEST_F(config, files_that_are_not_settings)
{
	EXPECT_EQ(1, emu_config_read(&self->config, "missing.ini", self->errors));
	EXPECT_EQ(1, emu_config_read(&self->config, ".", self->errors));
	EXPECT_EQ(1, read_bytes(self, "[link]\n\0mtu = 9000\n", 19));
	ASSERT_EQ(0, truncate("job.ini", (16 << 20) + 1));
	EXPECT_EQ(1, emu_config_read(&self->config, "job.ini", self->errors));
	EXPECT_EQ(0, emu_config_check(&self->config, self->errors));
	EXPECT_STREQ("missing.ini: cannot read it: No such file or directory\n"
		     ".: cannot read it: Is a directory\n"
		     "job.ini: it is binary, or in an encoding with NUL bytes; "
		     "save it as UTF-8 text\n"
		     "job.ini: it is over 16 MiB, too large for a file of settings\n",
		     messages(self));
}

TEST_F(config, a_flood_of_errors_is_cut_short)
{
	char text[2000];

	for (size_t i = 0; i < sizeof(text); i++)
		text[i] = i % 2 ? '\n' : 'x';
	EXPECT_EQ(201, read_bytes(self, text, sizeof(text)));
	EXPECT_NE(NULL, strstr(messages(self), "job.ini:201: too many errors"));
}

TEST_F(config, a_section_for_each_of_many_ranks)
{
	FILE *file = fopen("job.ini", "w");

	ASSERT_NE(NULL, file);
	for (int rank = 0; rank < 1000; rank++)
		fprintf(file, "[peer %d]\n; slow\ndelay = %dns\n", 999 - rank, 999 - rank);
	fputs("wrong\n", file);
	fclose(file);
	EXPECT_EQ(1, emu_config_read(&self->config, "job.ini", self->errors));
	EXPECT_STREQ("job.ini:3001: expected KEY = VALUE or [SECTION]\n", messages(self));
	for (int rank = 0; rank < 1000; rank++)
		ASSERT_EQ(rank, emu_config_peer_delay(&self->config, rank));
}

TEST_HARNESS_MAIN
