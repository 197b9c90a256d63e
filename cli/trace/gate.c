// SPDX-License-Identifier: MIT
#include "cli/trace/gate.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libemu/array.h"

/* Since Linux 5.19: once we have heard of the call, a signal no longer makes it fail. */
#define WAIT_KILLABLE (1u << 5)

int gate_open(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_X86_64, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_listen, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog filter = { EMU_LENGTH(rules), rules };
	/* Without the second, older kernels would slow the job down to guard a sandbox. */
	const unsigned int flags =
		SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW;
	long gate = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags | WAIT_KILLABLE, &filter);

	if (gate < 0 && errno == EINVAL)
		gate = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &filter);
	return (int)gate;
}

void gate_serve(int gate, void (*visit)(pid_t thread))
{
	struct seccomp_notif call = {};

	if (ioctl(gate, SECCOMP_IOCTL_NOTIF_RECV, &call))
		return;
	visit((pid_t)call.pid);
	ioctl(gate, SECCOMP_IOCTL_NOTIF_SEND,
	      &(struct seccomp_notif_resp){ .id = call.id,
					    .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE });
}
