//! Room for instances that is set aside once, for a host that lives long.

use std::fmt;
use std::sync::Arc;

use wasmtime::{Enabled, PoolingAllocationConfig};

use super::Sandbox;
use super::budget::MAX_PARTS;
use crate::SetupError;

/// For one component. Each call has room for as many, so that none can take another's.
const MEMORIES: u32 = 4;
const TABLES: u32 = 8;
const TABLE_ELEMENTS: usize = 100_000;
/// How much of a used memory is wiped by hand, which is cheaper than having the kernel do it.
const RESIDENT_BYTES: usize = 256 << 10;

/// An engine whose instances come from a pool. Every call still gets a fresh one.
///
/// The hosts that follow each other in a server share it, and so do their calls.
#[derive(Clone)]
pub struct Pool(pub(crate) Arc<Sandbox>);

impl Pool {
    /// Has room for `calls` at once. Where the address space has not, there is no pooling.
    pub fn new(calls: u32) -> Result<Self, SetupError> {
        let sandbox = Sandbox::pooled(config(calls)).or_else(|error| {
            log::warn!("instances are not pooled, which is slower: {error:#}");
            Sandbox::new()
        });
        Ok(Self(Arc::new(sandbox.map_err(SetupError)?)))
    }
}

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Pool").finish_non_exhaustive()
    }
}

fn config(calls: u32) -> PoolingAllocationConfig {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(calls)
        .total_stacks(calls)
        .total_core_instances(calls.saturating_mul(MAX_PARTS as u32))
        .total_memories(calls.saturating_mul(MEMORIES))
        .max_memories_per_component(MEMORIES)
        .max_memories_per_module(MEMORIES)
        .total_tables(calls.saturating_mul(TABLES))
        .max_tables_per_component(TABLES)
        .max_tables_per_module(TABLES)
        .table_elements(TABLE_ELEMENTS)
        .max_unused_warm_slots(32)
        .linear_memory_keep_resident(RESIDENT_BYTES)
        .table_keep_resident(16 << 10)
        .pagemap_scan(Enabled::Auto);
    pool
}
