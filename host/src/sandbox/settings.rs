//! How wasmtime is set up. `build.rs` shares this file, so that what it compiles is loadable.

/// Settings for a library that lives in other people's processes.
pub fn config(target: &str) -> wasmtime::Result<wasmtime::Config> {
    let mut config = wasmtime::Config::new();
    // Naming the target keeps code to its baseline CPU, so a binary runs wherever it is copied.
    config.target(target)?;

    // Fuel stops a guest at the same place on a loaded machine, and needs no timer thread.
    config.consume_fuel(true);
    // These leave the guest, and take far longer than an instruction even when they do nothing.
    let mut cost = wasmtime::OperatorCost::new();
    cost.MemoryGrow = 200;
    cost.MemoryInit = 200;
    cost.TableGrow = 200;
    cost.TableInit = 200;
    cost.TableCopy = 200;
    cost.TableFill = 200;
    cost.RefFunc = 200;
    cost.MemoryCopy = 10;
    cost.MemoryFill = 10;
    cost.ElemDrop = 10;
    cost.DataDrop = 10;
    config.operator_cost(cost);
    // Python's faulthandler, which pytest switches on and off, would replace wasmtime's handlers.
    config.signals_based_traps(false);
    config.macos_use_mach_ports(false);
    // Guests run on the caller's stack, which may be as small as 256 KiB.
    config.max_wasm_stack(128 << 10);

    // The default of 4 GiB an instance fails under `ulimit -v`.
    config.memory_reservation(16 << 20);
    config.memory_reservation_for_growth(16 << 20);
    config.memory_guard_size(0);
    config.guard_before_linear_memory(false);
    config.memory_init_cow(false);

    // The same input gives the same answer on every CPU.
    config.cranelift_nan_canonicalization(true);
    config.wasm_relaxed_simd(false);
    config.wasm_simd(false);
    config.wasm_memory64(false);

    // A trap names the guest's innermost functions. Nothing else unwinds or symbolises its frames,
    // but wasmtime refuses to compile for Windows without unwinding tables.
    config.native_unwind_info(target.contains("windows"));
    config.generate_address_map(false);
    config.wasm_backtrace_max_frames(std::num::NonZeroUsize::new(24));
    // By default this follows WASMTIME_BACKTRACE_DETAILS, which is meant for other programs.
    config.wasm_backtrace_details(wasmtime::WasmBacktraceDetails::Disable);
    Ok(config)
}
