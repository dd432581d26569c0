/* Eight 910B2 chips on HCCS, or with FAKE_NPU A3, 310P or 950 chips. Each card also has a controller,
 * and card ids run against logic ids. No package has DCMI's header, so its structs are spelt out. */
#define FAKE_VARIABLE "FAKE_NPU"
#include "fake.h"

struct chip { char type[32], name[32], version[32]; unsigned cores; char npu_name[32]; };
struct hbm { unsigned long long size; unsigned frequency; unsigned long long used; int heat; unsigned load; };
struct ddr { unsigned long long size, available; char rest[96]; };
struct pci { unsigned vendor, subvendor, id, subid; int domain; unsigned bus, device, function; char rest[32]; };
struct ecc { int is_enabled; unsigned single_bit, double_bit, rest[6]; };
struct process { int id; unsigned long bytes; };

static int logic(int card) { return (270 - card) / 10; }

int dcmi_init(void) { return is("950") ? -8255 : starts() ? 0 : -8005; }

int dcmi_get_driver_version(char *version, unsigned length) {
  snprintf(version, length, "24.1.rc2");
  return 0;
}

#ifndef LACKING
int dcmi_get_card_list(int *count, int *cards, int room) {
  for (int at = 0; at < 8 && at < room; at++) cards[at] = 200 + 10 * at;
  *count = count_of(8);
  return 0;
}
#endif

int dcmi_get_device_num_in_card(int card, int *count) {
  *count = 2;
  return is("card-gone") && logic(card) == 3 ? -8008 : 0;
}

int dcmi_get_device_type(int card, int chip, unsigned *type) { return *type = chip, 0; }

int dcmi_get_device_logic_id(int *id, int card, int chip) {
  *id = logic(card);
  return is("no-logic-id") && logic(card) == 3 ? -8008 : 0;
}

int dcmi_get_device_health(int card, int chip, unsigned *health) {
  *health = is("alarm") && logic(card) == 0 ? 3 : is("major") && logic(card) == 1 ? 2 : 0;
  return is_lost(logic(card)) ? -8008 : 0;
}

int dcmi_get_device_chip_info_v2(int card, int chip, struct chip *info) {
  if (is_nameless(logic(card))) return -8005;
  *info = (struct chip){"Ascend", "", "V1", is("310P") ? 8 : 24, ""};
  put_name(info->name, sizeof info->name, is("A3") ? "Ascend910" : is("310P") ? "310P3" : is("950") ? "Ascend950PR" : "910B2");
  strcpy(info->npu_name, is("A3") ? "9382" : "");
  return 0;
}

int dcmi_get_device_chip_info(int card, int chip, struct chip *info) { return -8005; }

int dcmi_get_device_hbm_info(int card, int chip, struct hbm *hbm) {
  *hbm = (struct hbm){.size = 65536, .used = 3400};
  return is("310P") ? -8255 : 0;
}

int dcmi_get_device_memory_info_v3(int card, int chip, struct ddr *ddr) {
  *ddr = (struct ddr){.size = 44280, .available = 42000};
  return 0;
}

int dcmi_get_device_pcie_info_v2(int card, int chip, struct pci *pci) {
  *pci = (struct pci){.vendor = 0x19e5, .id = 0xd802, .bus = 0xc1 + logic(card)};
  return 0;
}

int dcmi_get_device_die_v2(int card, int chip, unsigned type, unsigned *id) { return id[4] = logic(card), 0; }

int dcmi_get_topo_info_by_device_id(int card, int chip, int other_card, int other_chip, int *type) {
  return *type = is("310P") ? 2 : 3, 0;
}

int dcmi_get_device_ecc_info(int card, int chip, unsigned memory, struct ecc *ecc) {
  if (memory != (is("310P") ? 0 : 2)) abort();
  *ecc = (struct ecc){!is("ecc-off"), 5, is("ecc-errors") && logic(card) == 1 ? 2 : 0};
  return is("refusing") ? -8013 : 0;
}

int dcmi_get_device_resource_info(int card, int chip, struct process *processes, int *count) {
  *count = is("busy") && logic(card) == 0 ? 32 : 0;
  for (int at = 0; at < *count; at++) processes[at] = (struct process){4000 + at, 1 << 20};
  return is("refusing") ? -8005 : 0;
}

#ifndef OLDER
/* The second interface has the same chips by their logic ids, and only an Ascend 950 answers it. */
static int card_of(int id) { return 270 - 10 * id; }

int dcmiv2_init(void) { return !is("950") ? -8255 : starts() ? 0 : -8005; }

int dcmiv2_get_device_list(int *ids, int *count, int room) {
  for (int at = 0; at < 8 && at < room; at++) ids[at] = 7 - at;
  return *count = count_of(8), 0;
}

int dcmiv2_get_device_type(int id, unsigned *type) { return *type = 0, 0; }
int dcmiv2_get_device_health(int id, unsigned *health) { return dcmi_get_device_health(card_of(id), 0, health); }
int dcmiv2_get_device_chip_info(int id, struct chip *info) { return dcmi_get_device_chip_info_v2(card_of(id), 0, info); }
int dcmiv2_get_device_hbm_info(int id, struct hbm *hbm) { return dcmi_get_device_hbm_info(card_of(id), 0, hbm); }
int dcmiv2_get_device_pcie_info(int id, struct pci *pci) { return dcmi_get_device_pcie_info_v2(card_of(id), 0, pci); }
int dcmiv2_get_device_die_id(int id, unsigned type, unsigned *die) { return die[4] = id, 0; }

int dcmiv2_get_device_ecc_info(int id, unsigned memory, struct ecc *ecc) {
  return dcmi_get_device_ecc_info(card_of(id), 0, memory, ecc);
}

int dcmiv2_get_device_proc_mem_info(int id, struct process *processes, int *count) {
  return dcmi_get_device_resource_info(card_of(id), 0, processes, count);
}
#endif
