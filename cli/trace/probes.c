// SPDX-License-Identifier: MIT
#include "cli/trace/probes.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/host.h"
#include "libemu/array.h"

#define ENV_DEBUG "TRAINEMU_BPF_DEBUG"
#define ENV_SINGLY "TRAINEMU_BPF_SINGLY"

/* Linux 6.6 takes many probes in one link, which Debian's headers and libbpf do not know yet. */
#define ATTACH_MANY ((enum bpf_attach_type)48)

struct link_of_many {
	uint32_t program, target, attach_type, flags;
	uint64_t path, offsets, counters, cookies;
	uint32_t count, on_return, pid, unused;
};

struct attachment {
	int fd;
	struct bpf_link *single;
};

__asm__(".pushsection .rodata\n"
	".balign 8\n"
	"probes_object: .incbin \"probes.bpf.o\"\n"
	"probes_object_end:\n"
	".popsection");
extern const char probes_object[], probes_object_end[];

static struct bpf_object *object;
static struct bpf_program *program;
static struct ring_buffer *ring;
static event_handler *handler;
static bool takes_many;

static int print_libbpf(enum libbpf_print_level level, const char *format, va_list args)
	__attribute__((format(printf, 2, 0)));

static int print_libbpf(enum libbpf_print_level level, const char *format, va_list args)
{
	return level == LIBBPF_WARN && getenv(ENV_DEBUG) ? vfprintf(stderr, format, args) : 0;
}

static int link_many(struct link_of_many link)
{
	int fd;

	link.attach_type = ATTACH_MANY;
	fd = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &link, sizeof(link));
	return fd < 0 ? -errno : fd;
}

/*
 * A link of many is worth having, since taking out each single probe waits for the kernel. The
 * first kernels with it followed one thread only; those that follow a process also refuse a PID of
 * -1.
 */
static bool kernel_takes_many(void)
{
	const struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					    { .code = BPF_JMP | BPF_EXIT } };
	const struct bpf_prog_load_opts options = { .sz = sizeof(options),
						    .expected_attach_type = ATTACH_MANY };
	int fd = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", nothing, 2, &options);
	struct link_of_many link = { .program = fd,
				     .path = (uintptr_t) "/",
				     .offsets = (uintptr_t) & (uint64_t){ 0 },
				     .count = 1 };
	bool takes;

	if (fd < 0)
		return false;
	takes = link_many(link) == -EBADF;
	link.pid = -1;
	takes &= link_many(link) == -EINVAL;
	close(fd);
	return takes;
}

/* Tells a kernel that lacks something from one that rejects our program. Cookies came last. */
static bool kernel_is_able(void)
{
	const struct bpf_insn ask[] = { { .code = BPF_JMP | BPF_CALL,
					  .imm = BPF_FUNC_get_attach_cookie },
					{ .code = BPF_JMP | BPF_EXIT } };
	int fd = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", ask, EMU_LENGTH(ask), NULL);

	return fd >= 0 && !close(fd);
}

static int take_sample(void *context, void *data, size_t size)
{
	(void)context;
	if (size >= sizeof(struct event))
		handler(data);
	return 0;
}

static int map_named(const char *name)
{
	return bpf_object__find_map_fd_by_name(object, name);
}

static int load(size_t buffer_bytes)
{
	int err;

	object = bpf_object__open_mem(probes_object, probes_object_end - probes_object, NULL);
	if (!object)
		return -errno;
	program = bpf_object__next_program(object, NULL);
	takes_many = !getenv(ENV_SINGLY) && kernel_takes_many();
	if (takes_many)
		bpf_program__set_expected_attach_type(program, ATTACH_MANY);
	err = bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "events"), buffer_bytes) ?:
		      bpf_object__load(object);
	if (err)
		return err;
	ring = ring_buffer__new(map_named("events"), take_sample, NULL, NULL);
	return ring ? 0 : -errno;
}

int probes_load(size_t buffer_bytes, event_handler *handle)
{
	int err;

	/* CAP_BPF and CAP_PERFMON would load the program, but recent kernels ask this for a uprobe.
	 */
	if (!has_capability(CAP_SYS_ADMIN)) {
		say("trace needs root, or the capability CAP_SYS_ADMIN, to load a BPF program and attach uprobes. "
		    "Run it with sudo; or start the job as yourself, and then: sudo trainemu trace --pid PID");
		return -1;
	}
	handler = handle;
	libbpf_set_print(print_libbpf);
	err = load(buffer_bytes);
	if (err == -EPERM)
		say("the kernel forbids BPF here. trace needs CAP_SYS_ADMIN outside any user namespace, "
		    "no lockdown, and no seccomp filter against bpf(); with Docker, give --privileged");
	else if (err == -ENOMEM)
		say("there is no memory for the probes' buffer; give a smaller --buffer");
	else if (err && !kernel_is_able())
		say("this kernel runs no BPF at probes: %s. trace needs Linux 5.15 or later, with CONFIG_BPF_EVENTS",
		    strerror(-err));
	else if (err)
		say("cannot load the BPF program: %s; " ENV_DEBUG "=1 prints the details",
		    strerror(-err));
	else if (!takes_many && access("/sys/bus/event_source/devices/uprobe/type", R_OK))
		say("this kernel has no uprobes: trace needs CONFIG_UPROBE_EVENTS, and /sys mounted");
	else
		return 0;
	return -1;
}

int probes_descriptor(void)
{
	return ring_buffer__epoll_fd(ring);
}

static uint64_t cookie_of(const struct site *site, uint16_t process)
{
	union cookie cookie = site->cookie;

	cookie.process = process;
	return cookie.whole;
}

static int keep(struct attachments *attachments, struct attachment attachment)
{
	if (attachment.fd < 0)
		return attachment.fd;
	must_succeed(EMU_APPEND(attachments->list, attachments->count, &attachment));
	return 0;
}

static int attach_many(struct attachments *attachments, const struct library *library,
		       struct link_of_many link, uint16_t process)
{
	uint64_t *offsets = must(calloc(2 * library->nr_sites + 1, sizeof(*offsets)));
	uint64_t *cookies = offsets + library->nr_sites;
	int err = 0;

	for (size_t i = 0; i < library->nr_sites; i++) {
		if (library->sites[i].on_return != link.on_return)
			continue;
		offsets[link.count] = library->sites[i].offset;
		cookies[link.count++] = cookie_of(&library->sites[i], process);
	}
	link.offsets = (uintptr_t)offsets;
	link.cookies = (uintptr_t)cookies;
	if (link.count)
		err = keep(attachments, (struct attachment){ link_many(link), NULL });
	free(offsets);
	return err;
}

int probes_attach(struct attachments *attachments, const struct library *library, const char *path,
		  pid_t pid, uint16_t process)
{
	struct link_of_many link = { bpf_program__fd(program), .path = (uintptr_t)path,
				     .pid = pid };
	int err = 0;

	/* Backwards, so that a running job meets no beginning whose end would be missed. */
	for (int on_return = 1; takes_many && !err && on_return >= 0; on_return--) {
		link.on_return = on_return;
		err = attach_many(attachments, library, link, process);
	}
	for (size_t i = library->nr_sites; !takes_many && !err && i--;) {
		const struct site *site = &library->sites[i];
		const struct bpf_uprobe_opts options = { .sz = sizeof(options),
							 .bpf_cookie = cookie_of(site, process),
							 .retprobe = site->on_return };
		struct bpf_link *single =
			bpf_program__attach_uprobe_opts(program, pid, path, site->offset, &options);

		err = keep(attachments, (struct attachment){ single ? 0 : -errno, single });
	}
	return err;
}

void probes_detach(struct attachments *attachments)
{
	while (attachments->count--) {
		const struct attachment *attachment = &attachments->list[attachments->count];

		if (attachment->single)
			bpf_link__destroy(attachment->single);
		else
			close(attachment->fd);
	}
	free(attachments->list);
	*attachments = (struct attachments){};
}

void probes_drain(void)
{
	ring_buffer__consume(ring);
}

static void drain_map(int map)
{
	struct thread entry;
	struct owned key;

	for (int err = bpf_map_get_next_key(map, NULL, &key); !err;
	     err = bpf_map_get_next_key(map, &key, &key)) {
		if (bpf_map_lookup_elem(map, &key, &entry) || !entry.running.start)
			continue;
		entry.running.process = key.process;
		handler(&entry.running);
	}
}

void probes_drain_unfinished(void)
{
	drain_map(map_named("threads"));
	drain_map(map_named("transfers"));
}

struct tally probes_tally(uint32_t process)
{
	struct tally tally = {};

	bpf_map_lookup_elem(map_named("tallies"), &process, &tally);
	return tally;
}
