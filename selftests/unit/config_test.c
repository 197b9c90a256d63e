// SPDX-License-Identifier: MIT
/* Settings, their layers and their checks. config_ini_test.c has the file's syntax. */
#include "selftests/unit/config_fixture.h"

#include <json-c/json.h>

static const char all_changed[] =
	"[cluster]\nworld = 48\nranks_per_node = 8\nhost_delay = 7us\nhost_rate = 3gbit\n\n"
	"[link]\nrate = 2500mbit\nlatency = 0\nmtu = 9000\n"
	"framing = tc\nburst = 32KiB\nwindow = open\nqueue = 1MiB\njitter = 3us\n"
	"loss = 0.025%\nseed = 9\nmode = packet\nthinning = off\n"
	"transport = rdma\ngpudirect = off\nefficiency = 90%\n\n"
	"[node]\nrate = 900gbit\nlatency = 2us\nefficiency = 80%\ninterconnect = pcie\nnics = auto\n"
	"staging_rate = 50gbit\nstaging_latency = 3us\n\n"
	"[fabric]\ntopology = rail\nleaf_ports = 4\noversubscription = 1.5\nuplinks = 2\n"
	"spine_latency = 1us\nrouting = hashed\nplacement = scattered\nbackground = 5%\n\n"
	"[wan]\nsites = 3\nrate = 1gbit\nlatency = 4ms\n\n"
	"[parallel]\ntp = 2\ncp = 4\nep = 2\npp = 3\norder = tp-cp-ep-pp-dp\nschedule = interleaved\n"
	"micro_batches = 6\nchunks = 3\ntensors = 2\nforward = 4ms\nbackward = 9ms\n\n"
	"[stragglers]\nscale = 2ms\ndistribution = lognormal\nsigma = 0.5\nseed = 4\n\n"
	"[compression]\nbits = 3\nbucket = 128\nmin_elements = 9\nlayers = /a/b c.csv\n"
	"codec_rate = 7gbit\nnic_ratio = 2.25\nnic_latency = 6us\n\n"
	"[collective]\nalgorithm = parameter-server\nservers = 2\n\n"
	"[plugin]\npath = /p.so\nargument = x=1, y:2\n\n"
	"[peer 8-15]\ndelay = 1500us\nforward = 5ms\nbackward = 11ms\n\n"
	"[peer 17]\ndelay = 30ms\nrate = 1gbit\nlatency = 2ms\n"
	"jitter = 0\nloss = 100%\nslowdown = 1.1\ndies = 9s\nstalls = 2s\nstall_for = 1s\n\n"
	"[at 1500ms]\nrate = 1gbit\nloss = 1%\n\n[at 1500ms peer 3-4]\nrate = auto\n";

static int set(FIXTURE_DATA(config) * self, const char *section, const char *key, const char *value)
{
	return emu_config_set(&self->config, section, key, value, "--set", self->errors);
}

/* The printed form goes where the errors do, so that comparing it also shows there were none. */
static const char *printed(FIXTURE_DATA(config) * self)
{
	emu_config_print(&self->config, self->errors);
	return messages(self);
}

TEST_F(config, defaults)
{
	EXPECT_STREQ(
		"[cluster]\nranks_per_node = 1\nhost_delay = auto\nhost_rate = 8600mbit\n\n"
		"[link]\nrate = 25gbit\nlatency = 12us\nmtu = 1500\n"
		"framing = ethernet\nburst = 0\nwindow = tcp\nqueue = 32MiB\njitter = 0\nloss = 0\n"
		"seed = 1\nmode = auto\nthinning = auto\ntransport = tcp\ngpudirect = on\nefficiency = 100%\n\n"
		"[node]\nrate = 3600gbit\nlatency = 1us\nefficiency = 100%\ninterconnect = nvlink\nnics = 1\n"
		"staging_rate = 96gbit\nstaging_latency = 2us\n\n"
		"[fabric]\ntopology = auto\nleaf_ports = 32\noversubscription = 1\nuplinks = auto\n"
		"spine_latency = 0\nrouting = adaptive\nplacement = packed\nbackground = 0\n\n"
		"[wan]\nsites = 1\nrate = 10gbit\nlatency = 10ms\n\n"
		"[parallel]\ntp = 1\ncp = 1\nep = 1\npp = 1\norder = tp-cp-ep-dp-pp\nschedule = 1f1b\nmicro_batches = 1\n"
		"chunks = 2\ntensors = 1\nforward = auto\nbackward = auto\n\n"
		"[stragglers]\nscale = 0\ndistribution = exponential\nsigma = 1\nseed = 1\n\n"
		"[compression]\nbits = 0\nbucket = 1024\nmin_elements = 1024\ncodec_rate = auto\n"
		"nic_ratio = 1\nnic_latency = 0\n\n"
		"[collective]\nalgorithm = auto\nservers = 1\n",
		printed(self));
}

TEST_F(config, every_key_reaches_its_field_and_prints_back)
{
	const struct emu_config *config = &self->config;

	EXPECT_EQ(0, read_text(self, all_changed));
	EXPECT_EQ(0, emu_config_check(config, self->errors));
	EXPECT_EQ(48, config->world);
	EXPECT_EQ(8, config->ranks_per_node);
	EXPECT_EQ(7000, config->host_delay_ns);
	EXPECT_EQ(2500000000, config->rate_bits_per_s);
	EXPECT_EQ(0, config->latency_ns);
	EXPECT_EQ(9000, config->mtu);
	EXPECT_EQ(EMU_FRAMING_TC, config->framing);
	EXPECT_EQ(32768, config->burst_bytes);
	EXPECT_EQ(1 << 20, config->queue_bytes);
	EXPECT_EQ(3000, config->jitter_ns);
	EXPECT_EQ(250000, config->loss_ppb);
	EXPECT_EQ(9, config->seed);
	EXPECT_EQ(EMU_LINK_MODE_PACKET, config->mode);
	EXPECT_EQ(EMU_THINNING_OFF, config->thinning);
	EXPECT_EQ(2000000, emu_config_peer(config, 17)->latency_ns);
	EXPECT_EQ(2, config->tp);
	EXPECT_EQ(3, config->pp);
	EXPECT_EQ(EMU_PIPELINE_INTERLEAVED, config->schedule);
	EXPECT_EQ(6, config->micro_batches);
	EXPECT_EQ(4, config->cp);
	EXPECT_EQ(3, config->chunks);
	EXPECT_EQ(9000000, config->backward_ns);
	EXPECT_EQ(5000000, emu_config_peer(config, 8)->forward_ns);
	EXPECT_EQ(30000000, emu_config_peer_delay(config, 17));
	EXPECT_STREQ(all_changed, printed(self));
}

TEST_F(config, json_reads_back)
{
	struct json_object *json, *rate;

	read_text(self, all_changed);
	json = emu_config_to_json(&self->config);
	ASSERT_EQ(0, json_pointer_get(json, "/link/rate", &rate));
	EXPECT_STREQ("2500mbit", json_object_get_string(rate));

	emu_config_free(&self->config);
	emu_config_init(&self->config);
	EXPECT_EQ(0, emu_config_from_json(&self->config, json, self->errors));
	EXPECT_STREQ(all_changed, printed(self));
	json_object_put(json);
}

TEST_F(config, a_peers_key_leaves_its_others)
{
	set(self, "peer 2-5", "delay", "1ms");
	set(self, "peer 4-7", "rate", "1gbit");
	set(self, "peer 0-9", "latency", "3ms");
	for (uint32_t rank = 0; rank <= 9; rank++) {
		const struct emu_peer_config *peer = emu_config_peer(&self->config, rank);

		EXPECT_EQ(rank >= 2 && rank <= 5 ? 1000000 : 0, peer->delay_ns);
		EXPECT_EQ(rank >= 4 && rank <= 7 ? 1000000000 : EMU_AUTO, peer->rate_bits_per_s);
		EXPECT_EQ(3000000, peer->latency_ns);
	}
	EXPECT_EQ(NULL, emu_config_peer(&self->config, 10));
	set(self, "peer 0-9", "delay", "0");
	set(self, "peer 0-9", "rate", "auto");
	EXPECT_EQ(1, self->config.nr_peers);
}

TEST_F(config, json_of_another_shape)
{
	struct json_object *json =
		json_tokener_parse("{\"link\": {\"mtu\": null}, \"cluster\": 4}");

	EXPECT_EQ(2, emu_config_from_json(&self->config, json, self->errors));
	EXPECT_EQ(1, emu_config_from_json(&self->config, NULL, self->errors));
	json_object_put(json);
}

TEST_F(config, ranges_include_their_ends)
{
	static const struct {
		const char *section, *key, *inside, *outside;
	} edges[] = {
		{ "cluster", "world", "2", "1" },
		{ "cluster", "world", "131072", "131073" },
		{ "cluster", "ranks_per_node", "1", "0" },
		{ "cluster", "host_delay", "1min", "61s" },
		{ "link", "rate", "1kbit", "999bit" },
		{ "link", "rate", "100tbit", "100001gbit" },
		{ "link", "latency", "60s", "60001ms" },
		{ "link", "mtu", "576", "575" },
		{ "link", "mtu", "65535", "65536" },
		{ "link", "burst", "1GiB", "1025MiB" },
		{ "link", "loss", "100%", "100.1%" },
		{ "link", "queue", "256MiB", "257MiB" },
		{ "peer 1", "jitter", "1s", "1001ms" },
		{ "parallel", "tp", "1", "0" },
		{ "parallel", "pp", "1", "0" },
		{ "peer 1", "delay", "1h", "3601s" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(edges); i++) {
		EXPECT_EQ(0, set(self, edges[i].section, edges[i].key, edges[i].inside));
		EXPECT_EQ(1, set(self, edges[i].section, edges[i].key, edges[i].outside));
	}
	EXPECT_EQ(65535, self->config.mtu);
}

TEST_F(config, a_later_layer_wins)
{
	read_text(self, "[link]\nrate = 1gbit\nmtu = 9000\n[cluster]\nhost_delay = 1us\n");
	EXPECT_EQ(0, read_text(self, "[link]\nrate = 2gbit\n"));
	EXPECT_EQ(0, set(self, "Cluster", "HOST_DELAY", "Auto"));
	EXPECT_EQ(2000000000, self->config.rate_bits_per_s);
	EXPECT_EQ(9000, self->config.mtu);
	EXPECT_EQ(EMU_AUTO, self->config.host_delay_ns);
}

TEST_F(config, peer_layers_agree_with_a_plain_array)
{
	int64_t delays[41] = { 0 };
	unsigned int seed = 1;

	for (int layer = 1; layer <= 300; layer++) {
		int first = rand_r(&seed) % 30, last = first + rand_r(&seed) % 10;
		char section[32], delay[32];

		snprintf(section, sizeof(section), "peer.%d-%d", first, last);
		snprintf(delay, sizeof(delay), "%dns", layer);
		ASSERT_EQ(0, set(self, section, "delay", delay));
		for (int rank = first; rank <= last; rank++)
			delays[rank] = layer;
		for (size_t rank = 0; rank < ARRAY_SIZE(delays); rank++)
			ASSERT_EQ(delays[rank], emu_config_peer_delay(&self->config, rank));
		for (size_t i = 1; i < self->config.nr_peers; i++)
			ASSERT_LT(self->config.peers[i - 1].last, self->config.peers[i].first);
	}
}

TEST_F(config, wrong_peer_sections_set_nothing)
{
	static const char *const names[] = {
		"peer",
		"peer -1",
		"peer 1-",
		"peer 9-3",
		"peer 1,2",
		"peer 131072",
		"peer 0-99999999999999999999",
		"peers 3",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		EXPECT_EQ(1, set(self, names[i], "delay", "1ms"));
	EXPECT_EQ(0, self->config.nr_peers);
}

TEST_F(config, world_is_required)
{
	EXPECT_EQ(1, emu_config_check(&self->config, self->errors));
	EXPECT_NE(NULL, strstr(messages(self), "--world N"));
}

TEST_F(config, a_refused_world_is_reported_once)
{
	EXPECT_EQ(1, set(self, "cluster", "world", "many"));
	EXPECT_EQ(0, emu_config_check(&self->config, self->errors));
}

TEST_F(config, clashes_with_the_world_name_both_sides)
{
	read_text(self, "[cluster]\nworld = 48\nranks_per_node = 3\n[parallel]\ntp = 4\npp = 4\n"
			"[peer 7]\ndelay = 1ms\n[peer 8]\ndelay = 1ms\n");
	set(self, "cluster", "world", "8");
	EXPECT_EQ(3, emu_config_check(&self->config, self->errors));
	EXPECT_STREQ("job.ini:3: ranks_per_node = 3 does not divide world = 8 (--set)\n"
		     "job.ini:6: tp * pp = 4 * 4 does not divide world = 8 (--set)\n"
		     "job.ini:9: peer 8 is outside ranks 0 to 7 of world = 8 (--set)\n",
		     messages(self));
}

TEST_F(config, fields_filled_in_directly_are_checked_too)
{
	struct emu_peer_config peer = { .first = 3, .last = 4 };
	struct emu_config config = self->config;

	config.world = 4;
	config.peers = &peer;
	config.nr_peers = 1;
	EXPECT_EQ(1, emu_config_check(&config, self->errors));
}

TEST_HARNESS_MAIN
