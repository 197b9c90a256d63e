// SPDX-License-Identifier: MIT
/* Doctor's word on the kernel engine. A host without it has no problem: there is the other one. */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cli/doctor.h"
#include "cli/host.h"
#include "cli/module.h"

#define SECURE_BOOT "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
#define EFI_ATTRIBUTE_BYTES 4
#define DKMS_SOURCES "/usr/src/trainemu-" TRAINEMU_VERSION

static bool secure_boot(void)
{
	FILE *file = fopen(SECURE_BOOT, "re");
	bool on = file && !fseek(file, EFI_ATTRIBUTE_BYTES, SEEK_SET) && fgetc(file) == 1;

	if (file)
		fclose(file);
	return on;
}

static bool needs_signature(void)
{
	char line[128];

	return (read_line_of("/sys/module/module/parameters/sig_enforce", line, sizeof(line)) &&
		line[0] == 'Y') ||
	       (read_line_of("/sys/kernel/security/lockdown", line, sizeof(line)) &&
		!strstr(line, "[none]"));
}

static void explain_absence(void)
{
	char headers[PATH_MAX];
	struct utsname kernel;

	uname(&kernel);
	if (access("/proc/modules", F_OK)) {
		doctor_say(FINDING_NOTE,
			   "this kernel takes no modules, so runs use the user engine");
		return;
	}
	doctor_say(FINDING_NOTE, "trainemu.ko is not loaded, so runs use the user engine");
	snprintf(headers, sizeof(headers), "/lib/modules/%s/build/Makefile", kernel.release);
	if (access(headers, R_OK))
		doctor_say(FINDING_NOTE,
			   "this kernel's headers are missing, and the module's build needs them: "
			   "sudo apt-get install linux-headers-%s",
			   kernel.release);
	else if (!access(DKMS_SOURCES, F_OK))
		doctor_say(FINDING_NOTE, "for the kernel engine: sudo modprobe trainemu");
	else
		doctor_say(FINDING_NOTE,
			   "for the kernel engine, install trainemu-dkms, or in the sources: "
			   "make kmod && sudo insmod build/trainemu.ko");
	if (secure_boot())
		doctor_say(
			FINDING_NOTE,
			"Secure Boot is on, so the module must be signed. \"sudo make "
			"dkms-install\" signs it; enrol that key once with \"sudo mokutil --import "
			"/var/lib/dkms/mok.pub\" and a reboot");
	else if (needs_signature())
		doctor_say(FINDING_NOTE,
			   "this kernel loads only signed modules; see its lockdown and "
			   "module.sig_enforce settings");
}

bool doctor_check_module(void)
{
	char version[64];

	if (!module_version(version, sizeof(version))) {
		explain_absence();
		return true;
	}
	if (strcmp(version, TRAINEMU_VERSION) != 0) {
		doctor_say(
			FINDING_PROBLEM,
			"the loaded module is version %s, and this is " TRAINEMU_VERSION "; %s",
			version,
			access(DKMS_SOURCES, F_OK) ?
				"make kmod && sudo rmmod trainemu && sudo insmod build/trainemu.ko" :
				"sudo rmmod trainemu && sudo modprobe trainemu");
		return false;
	}
	if (module_permitted())
		doctor_say(FINDING_OK, "trainemu.ko is loaded, so runs use the kernel engine");
	else
		doctor_say(FINDING_NOTE,
			   "trainemu.ko is loaded, but only root can use it: \"sudo trainemu up\" "
			   "makes a cluster that your own jobs can join");
	return true;
}
