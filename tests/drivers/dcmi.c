/* Eight 910B2 chips on HCCS, or with FAKE_NPU A3 or 310P chips. Each card also has a controller,
 * and card ids run against logic ids. */
#define FAKE_VARIABLE "FAKE_NPU"
#include "fake.h"

struct chip { char type[32], name[32], version[32]; unsigned cores; char npu_name[32]; };
struct hbm { unsigned long long size; unsigned frequency; unsigned long long used; int heat; unsigned load; };
struct ddr { unsigned long long size, available; char rest[96]; };
struct pci { unsigned vendor, subvendor, id, subid; int domain; unsigned bus, device, function; char rest[32]; };

static int logic(int card) { return (270 - card) / 10; }

int dcmi_init(void) { return starts() ? 0 : -8005; }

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
  *health = is("alarm") && logic(card) == 0 ? 3 : 1;
  return is_lost(logic(card)) ? -8008 : 0;
}

int dcmi_get_device_chip_info_v2(int card, int chip, struct chip *info) {
  if (is_nameless(logic(card))) return -8005;
  *info = (struct chip){"Ascend", "", "V1", is("310P") ? 8 : 24, ""};
  put_name(info->name, sizeof info->name, is("A3") ? "Ascend910" : is("310P") ? "310P3" : "910B2");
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
