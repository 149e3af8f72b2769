//! A collector's threads, which live for as long as it or any mutator does.

use std::sync::Arc;

use super::config::{Config, Track};
use super::cycle;
use super::engine::Engine;
use crate::Result;
use crate::barrier::Design;
use crate::ground::error::require;
use crate::heap::{Heap, RegionKind};
use crate::pipeline::handles::AnyPipeline;
use crate::sync::thread::JoinHandle;

/// Starts the pipeline on a collector's new heap.
pub(crate) type Start<'a> = &'a mut dyn FnMut(Design, Heap) -> Result<AnyPipeline>;

pub(super) struct Owner {
    pub(super) engine: Arc<Engine>,
    marker: Option<JoinHandle<()>>,
    pub(super) pipeline: AnyPipeline,
}

impl Owner {
    pub(super) fn new(design: Design, config: &Config, start: Start<'_>) -> Result<Arc<Self>> {
        require!(
            design.properties.remembers,
            "barrier {} remembers nothing, so a collector cannot use it",
            design.name
        );
        require!(
            !design.properties.young_only || config.track == Track::Young,
            "barrier {} remembers only references to young objects, so it needs track young",
            design.name
        );
        let geometry = config.geometry()?;
        let mut heap = Heap::new(geometry, &vec![RegionKind::Free; geometry.regions()])?;
        if config.track != Track::All {
            heap = heap.tracking_young_only();
        }
        heap.prefer_huge_pages();
        let pipeline = start(design, heap)?;
        let engine = Engine::new(Arc::clone(&pipeline.core.shared), config)?;
        let marker = cycle::start_thread(&engine)?;
        Ok(Arc::new(Self { engine, marker, pipeline }))
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        self.engine.close_marking();
        if let Some(marker) = self.marker.take() {
            // A panic there has marked the heap as broken, and collections have reported that.
            let _ = marker.join();
        }
    }
}
