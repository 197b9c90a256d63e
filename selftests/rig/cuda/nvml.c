// SPDX-License-Identifier: MIT
/* What NCCL and PyTorch ask of NVML. Its header comes with the driver, so the types are here. */
#include "selftests/rig/cuda/driver.h"

/* Declares a call, and begins its definition. */
#define NVML(call) \
	int call;  \
	int call

enum {
	SUCCESS = 0,
	INVALID_ARGUMENT = 2,
};

/* The members that every version of nvmlPciInfo_t begins with. */
struct pci_info {
	char address[16];
	unsigned int domain, bus, device, device_and_vendor, subsystem;
};

static char gpu;

const char *nvmlErrorString(int error);
const char *nvmlErrorString(int error)
{
	return error ? "invalid argument" : "no error";
}

NVML(nvmlInit_v2(void))
{
	return SUCCESS;
}

NVML(nvmlInit(void))
{
	return SUCCESS;
}

NVML(nvmlShutdown(void))
{
	return SUCCESS;
}

NVML(nvmlDeviceGetCount_v2(unsigned int *count))
{
	*count = 1;
	return SUCCESS;
}

NVML(nvmlDeviceGetHandleByIndex(unsigned int index, void **device))
{
	*device = &gpu;
	return index ? INVALID_ARGUMENT : SUCCESS;
}

NVML(nvmlDeviceGetHandleByPciBusId(const char *address, void **device))
{
	*device = &gpu;
	return SUCCESS;
}

NVML(nvmlDeviceGetName(void *device, char *name, unsigned int size))
{
	cuDeviceGetName(name, size, 0);
	return SUCCESS;
}

NVML(nvmlDeviceGetCudaComputeCapability(void *device, int *major, int *minor))
{
	cuDeviceGetAttribute(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0);
	cuDeviceGetAttribute(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0);
	return SUCCESS;
}

NVML(nvmlDeviceGetP2PStatus(void *device, void *other, int capability, int *status))
{
	*status = 0;
	return SUCCESS;
}

NVML(nvmlDeviceGetPciInfo_v3(void *device, struct pci_info *info))
{
	*info = (struct pci_info){ PCI_ADDRESS, 0, 0xf0, 0, 0x233010de, 0 };
	return SUCCESS;
}

NVML(nvmlDeviceGetCurrPcieLinkGeneration(void *device, unsigned int *generation))
{
	*generation = 5;
	return SUCCESS;
}

NVML(nvmlDeviceGetCurrPcieLinkWidth(void *device, unsigned int *lanes))
{
	*lanes = 16;
	return SUCCESS;
}
