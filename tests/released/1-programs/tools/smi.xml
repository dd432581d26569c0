<?xml version="1.0" ?>
<nvidia_smi_log>
  <driver_version>550.54.15</driver_version>
  <gpu id="00000000:07:00.0">
    <product_name>NVIDIA A100-SXM4-80GB</product_name>
    <uuid>GPU-0000</uuid>
    <pci><pci_device_id>20B210DE</pci_device_id><pci_bus_id>00000000:07:00.0</pci_bus_id></pci>
    <fb_memory_usage><total>81920 MiB</total><free>81000 MiB</free></fb_memory_usage>
  </gpu>
</nvidia_smi_log>
