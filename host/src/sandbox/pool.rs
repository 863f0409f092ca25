//! Room for instances that is set aside once, for hosts that live long.
//!
//! Mapping a memory and a stack for each call takes several times as long as
//! the call, and makes threads wait for each other in the kernel. A pool is
//! only a short cut: a component that does not fit one, and a call that finds
//! all full, get the same verdict without.

use std::num::NonZero;
use std::{iter, thread};

use wasmtime::{Enabled, Engine, PoolingAllocationConfig};

use super::Layout;
use super::budget::MAX_PARTS;
use super::runtime::Runtime;

const MAX_POOLS: usize = 16;
/// The first pool has room for all of a server's slow calls, which would crowd out the brief ones.
const FIRST_CALLS: u32 = 384;
/// Wasmtime searches a large pool shard by shard, and could miss the last free places.
const FIRST_PLACES: u32 = 512;
const CALLS: u32 = 64;
/// For one component. Each call has room for as many, so that none can take another's.
const MEMORIES: u32 = 1;
const TABLES: u32 = 4;
/// As many as fit the default `memory-mib`.
const TABLE_ELEMENTS: usize = 16 << 20;
/// How much of a used memory is wiped by hand, which is cheaper than having the kernel do it.
const RESIDENT_BYTES: usize = 512 << 10;

/// One for each core: threads that share an engine and a component slow each other down
/// with their reference counts. Each place reserves 4.5 GiB of addresses.
pub(super) fn runtimes(layout: Layout) -> wasmtime::Result<Vec<Runtime>> {
    wasmtime::ensure!(layout == Layout::Roomy, "`ulimit -v` or `-f` is set");
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let sizes = iter::once((FIRST_CALLS, FIRST_PLACES)).chain(iter::repeat((CALLS, CALLS)));
    (sizes.take(cores.min(MAX_POOLS)))
        .map(|(calls, places)| {
            let engine = Engine::new(layout.config().allocation_strategy(config(places)))?;
            Ok(Runtime::new(engine, calls))
        })
        .collect()
}

fn config(places: u32) -> PoolingAllocationConfig {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(places)
        .total_stacks(places)
        .total_core_instances(places * MAX_PARTS as u32)
        .total_memories(places * MEMORIES)
        .max_memories_per_component(MEMORIES)
        .max_memories_per_module(MEMORIES)
        .total_tables(places * TABLES)
        .max_tables_per_component(TABLES)
        .max_tables_per_module(TABLES)
        .table_elements(TABLE_ELEMENTS)
        .max_unused_warm_slots(places)
        .linear_memory_keep_resident(RESIDENT_BYTES)
        .table_keep_resident(16 << 10)
        .pagemap_scan(Enabled::Auto);
    pool
}
