//! Room for instances that is set aside once, for hosts that live long.
//!
//! Mapping a memory and a stack for each call takes several times as long as
//! the call, and makes threads wait for each other in the kernel. A pool is
//! only a short cut: a component that does not fit one, and a call that finds
//! all full, get the same verdict without.

use std::num::NonZero;
use std::thread;

use wasmtime::{Enabled, Engine, PoolingAllocationConfig};

use super::Layout;
use super::budget::MAX_PARTS;
use super::runtime::Runtime;

const MAX_POOLS: usize = 16;
/// The most calls that are in one pool at once.
pub(super) const CALLS: u32 = 64;
/// For one component. Each call has room for as many, so that none can take another's.
const MEMORIES: u32 = 1;
const TABLES: u32 = 4;
/// As many as fit the default `memory-mib`.
const TABLE_ELEMENTS: usize = 16 << 20;
/// How much of a used memory is wiped by hand, which is cheaper than having the kernel do it.
const RESIDENT_BYTES: usize = 512 << 10;

/// One for each core: threads that share an engine and a component spend a third of a
/// short call on its reference counts. Each reserves 300 GiB of addresses.
pub(super) fn runtimes(layout: Layout) -> wasmtime::Result<Vec<Runtime>> {
    wasmtime::ensure!(layout == Layout::Roomy, "`ulimit -v` or `-f` is set");
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(CALLS)
        .total_stacks(CALLS)
        .total_core_instances(CALLS * MAX_PARTS as u32)
        .total_memories(CALLS * MEMORIES)
        .max_memories_per_component(MEMORIES)
        .max_memories_per_module(MEMORIES)
        .total_tables(CALLS * TABLES)
        .max_tables_per_component(TABLES)
        .max_tables_per_module(TABLES)
        .table_elements(TABLE_ELEMENTS)
        .max_unused_warm_slots(CALLS)
        .linear_memory_keep_resident(RESIDENT_BYTES)
        .table_keep_resident(16 << 10)
        .pagemap_scan(Enabled::Auto);
    let mut config = layout.config();
    config.allocation_strategy(pool);
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    (0..cores.min(MAX_POOLS))
        .map(|_| Engine::new(&config).map(Runtime::new))
        .collect()
}
