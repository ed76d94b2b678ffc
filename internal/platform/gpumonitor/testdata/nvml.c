/* An NVML with two cards. The second has no ECC, no power meter and no events. Files in $NVML_EVENTS make things happen.
   With the file "mig", the first has two MIG instances, whose handles are 3 and 5, and is seen as from a container. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { NOT_SUPPORTED = 3, NO_PERMISSION = 4, NOT_FOUND = 6, DRIVER_NOT_LOADED = 9, TIMEOUT = 10, VERSION_MISMATCH = 25 };
typedef struct { unsigned version; uint64_t total, reserved, free, used; } memory;
typedef struct { intptr_t card; uint64_t kind, data; unsigned instances[2]; } event;

static const char *path(const char *name) {
	static char text[4096];
	snprintf(text, sizeof text, "%s/%s", getenv("NVML_EVENTS"), name);
	return text;
}

static int split(intptr_t card) { return card == 1 && !access(path("mig"), F_OK); }

int nvmlInit_v2(void) { return access(path("no driver"), F_OK) ? 0 : DRIVER_NOT_LOADED; }
const char *nvmlErrorString(int status) { return "Driver Not Loaded"; }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = 2; return 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, intptr_t *card) { *card = index + 1; return 0; }
int nvmlDeviceGetMaxMigDeviceCount(intptr_t card, unsigned *count) { *count = card == 1 ? 7 : 0; return 0; }
int nvmlDeviceGetGpuInstanceId(intptr_t instance, unsigned *id) { *id = 10 + instance; return 0; }
int nvmlDeviceGetUtilizationRates(intptr_t card, unsigned *percent) { *percent = 25 * card; return split(card) ? NOT_SUPPORTED : 0; }
int nvmlDeviceGetTemperature(intptr_t card, int sensor, unsigned *degrees) { *degrees = 40 + card; return sensor; }
int nvmlDeviceGetTemperatureThreshold(intptr_t card, int which, unsigned *degrees) { *degrees = which == 1 ? 89 : 0; return 0; }
int nvmlDeviceGetPowerUsage(intptr_t card, unsigned *milliwatts) { *milliwatts = 70500; return card == 1 ? 0 : NOT_SUPPORTED; }
int nvmlDeviceGetEnforcedPowerLimit(intptr_t card, unsigned *milliwatts) { *milliwatts = 700000; return card == 1 ? 0 : NOT_SUPPORTED; }
int nvmlEventSetCreate(intptr_t *set) { *set = 1; return 0; }
int nvmlDeviceRegisterEvents(intptr_t card, uint64_t kinds, intptr_t set) { return card == 1 && kinds == 8 ? 0 : NOT_SUPPORTED; }

int nvmlDeviceGetUUID(intptr_t card, char *uuid, unsigned length) {
	static const char *uuids[] = {[1] = "GPU-first", [2] = "GPU-second", [3] = "MIG-left", [5] = "MIG-right"};
	strcpy(uuid, uuids[card]);
	return 0;
}

int nvmlDeviceGetMigDeviceHandleByIndex(intptr_t card, unsigned index, intptr_t *instance) {
	*instance = 3 + index;
	return split(card) && (index == 0 || index == 2) ? 0 : NOT_FOUND;
}

int nvmlDeviceGetMemoryInfo_v2(intptr_t card, memory *m) {
	if (split(card)) return NO_PERMISSION;
	m->total = 1ull << 36, m->reserved = 1, m->free = 2, m->used = (uint64_t)card << 33;
	return m->version == (sizeof *m | 2 << 24) ? 0 : VERSION_MISMATCH;
}

int nvmlDeviceGetTotalEccErrors(intptr_t card, int uncorrected, int lifetime, uint64_t *count) {
	*count = uncorrected ? 1 : 7;
	return card == 1 && !lifetime && !split(card) ? 0 : NOT_SUPPORTED;
}

int nvmlEventSetWait_v2(intptr_t set, event *e, unsigned milliseconds) {
	if (!unlink(path("crash"))) abort();
	if (!unlink(path("xid"))) {
		*e = (event){1, 8, 119, {-1, -1}};
		return 0;
	}
	if (!unlink(path("xid on the right"))) {
		*e = (event){1, 8, 94, {15, 0}};
		return 0;
	}
	while (!access(path("hang"), F_OK)) usleep(1000);
	usleep(1000);
	return TIMEOUT;
}
