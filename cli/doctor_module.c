// SPDX-License-Identifier: MIT
/* Doctor's word on the kernel engine. A host without it has no problem: there is the other one. */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cli/module.h"

#define SECURE_BOOT "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
#define EFI_ATTRIBUTE_BYTES 4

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
		puts("note     this kernel takes no modules, so runs use the user engine");
		return;
	}
	puts("note     trainemu.ko is not loaded, so runs use the user engine");
	snprintf(headers, sizeof(headers), "/lib/modules/%s/build/Makefile", kernel.release);
	if (access(headers, R_OK))
		printf("note     this kernel's headers are missing, and \"make kmod\" needs them: "
		       "sudo apt-get install linux-headers-%s\n",
		       kernel.release);
	else
		puts("note     for the kernel engine: make kmod && sudo insmod build/trainemu.ko");
	if (secure_boot())
		puts("note     Secure Boot is on, so the module must be signed. \"sudo make "
		     "dkms-install\" signs it; enrol that key once with \"sudo mokutil --import "
		     "/var/lib/dkms/mok.pub\" and a reboot");
	else if (needs_signature())
		puts("note     this kernel loads only signed modules; see its lockdown and "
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
		printf("problem  the loaded module is version %s, and this is " TRAINEMU_VERSION
		       "; make kmod && sudo rmmod trainemu && sudo insmod build/trainemu.ko\n",
		       version);
		return false;
	}
	if (module_permitted())
		puts("ok       trainemu.ko is loaded, so runs use the kernel engine");
	else
		puts("note     trainemu.ko is loaded, but only root can use it: \"sudo trainemu up\" "
		     "makes a cluster that your own jobs can join");
	return true;
}
