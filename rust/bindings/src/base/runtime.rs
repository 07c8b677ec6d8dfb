//! How a binding runs a kernel: without the GIL, in our own pool, listening for Ctrl-C.

use std::num::NonZeroUsize;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};
use std::time::Duration;

use fearless_simd::{Level, Simd};
use hierseg_core::base::byte_products::Vnni;
use hierseg_core::base::tasks::{self, Schedule};
use hierseg_core::{Context, Result};
use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);
const MAX_THREADS: usize = 1024;

type Instructions = (Level, Option<Vnni>);

struct Settings {
    n_threads: usize,
    instructions: Instructions,
    schedule: Schedule,
    grain: usize,
    /// With the process that made it: a forked child inherits the pool but not its threads.
    pool: Option<(u32, Arc<ThreadPool>)>,
}

/// Locks the settings. Asking for the GIL means that no fork can happen while they are locked.
fn settings(_: Python<'_>) -> MutexGuard<'static, Settings> {
    static SETTINGS: LazyLock<Mutex<Settings>> = LazyLock::new(|| {
        Mutex::new(Settings {
            n_threads: default_thread_count(),
            instructions: levels()[0].1,
            schedule: Schedule::Parallel,
            grain: Context::GRAIN,
            pool: None,
        })
    });
    SETTINGS.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}

fn default_thread_count() -> usize {
    (["HIERSEG_NUM_THREADS", "OMP_NUM_THREADS"].into_iter())
        .find_map(|name| std::env::var(name).ok()?.parse::<NonZeroUsize>().ok())
        .or_else(|| std::thread::available_parallelism().ok())
        .map_or(1, |count| count.get().min(MAX_THREADS))
}

impl Settings {
    fn pool(&mut self) -> PyResult<Arc<ThreadPool>> {
        let process = std::process::id();
        let pool = match self.pool.take() {
            Some((owner, inherited)) if owner != process => {
                // Dropping it would signal threads that do not exist here.
                std::mem::forget(inherited);
                return self.pool();
            }
            Some((_, pool)) if pool.current_num_threads() == self.n_threads => pool,
            _ => (ThreadPoolBuilder::new().num_threads(self.n_threads).build().map(Arc::new))
                .map_err(|error| PyOSError::new_err(error.to_string()))?,
        };
        self.pool = Some((process, Arc::clone(&pool)));
        Ok(pool)
    }

    fn context(&self, schedule: Schedule) -> Context {
        let (level, vnni) = self.instructions;
        Context::new(level, vnni, schedule, self.grain)
    }
}

pub fn raise<T>(result: Result<T>) -> PyResult<T> {
    result.map_err(|error| PyValueError::new_err(error.to_string()))
}

/// Runs a kernel in the pool while this thread watches for signals.
pub fn run<T: Send>(
    py: Python<'_>,
    kernel: impl FnOnce(&Context) -> Result<T> + Send,
) -> PyResult<T> {
    let mut settings = settings(py);
    let (pool, context) = (settings.pool()?, &settings.context(settings.schedule));
    drop(settings);
    if context.schedule == Schedule::Timed {
        return raise(py.detach(|| kernel(context)));
    }
    py.detach(|| {
        pool.in_place_scope(|scope| {
            let (sender, receiver) = mpsc::sync_channel(1);
            scope.spawn(move |_| drop(sender.send(kernel(context))));
            loop {
                match receiver.recv_timeout(SIGNAL_INTERVAL) {
                    Ok(result) => return raise(result),
                    Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())
                        .inspect_err(|_| context.interrupt())?,
                    // The scope resumes the kernel's panic in place of this value.
                    Err(RecvTimeoutError::Disconnected) => return Err(PyOSError::new_err(())),
                }
            }
        })
    })
}

/// Runs a short kernel that calls no rayon itself on this thread, which saves waking the pool.
pub fn run_here<T: Send>(
    py: Python<'_>,
    kernel: impl FnOnce(&Context) -> Result<T> + Send,
) -> PyResult<T> {
    let context = settings(py).context(Schedule::Serial);
    raise(py.detach(|| kernel(&context)))
}

/// [`run`] for a light kernel over `size` elements, or [`run_here`] if they are few.
pub fn run_sized<T: Send>(
    py: Python<'_>,
    size: usize,
    kernel: impl FnOnce(&Context) -> Result<T> + Send,
) -> PyResult<T> {
    let is_small = size <= 16 * settings(py).grain;
    if is_small { run_here(py, kernel) } else { run(py, kernel) }
}

/// The instruction sets of this processor, the widest first.
fn levels() -> Vec<(&'static str, Instructions)> {
    let best = Level::new();
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let levels = [
        best.as_avx512().map(|simd| ("avx512", simd.level())),
        best.as_avx2().map(|simd| ("avx2", simd.level())),
        best.as_sse4_2().map(|simd| ("sse4.2", simd.level())),
        Some(("baseline", Level::baseline())),
    ];
    #[cfg(target_arch = "aarch64")]
    let levels = [best.as_neon().map(|simd| ("neon", simd.level()))];
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64", target_arch = "aarch64")))]
    let levels = [Some(("baseline", best))];
    let with_extensions = |(name, level)| {
        let extensions = if name == "avx2" { Vnni::detect() } else { Vec::new() };
        let extended = extensions.into_iter().map(move |(name, vnni)| (name, (level, Some(vnni))));
        extended.chain([(name, (level, None))])
    };
    levels.into_iter().flatten().flat_map(with_extensions).collect()
}

#[pyfunction]
pub fn thread_count(py: Python<'_>) -> usize {
    settings(py).n_threads
}

#[pyfunction]
pub fn set_thread_count(py: Python<'_>, n_threads: usize) {
    settings(py).n_threads = n_threads.clamp(1, MAX_THREADS);
}

/// Sets the fewest pixels in a task, or restores the default.
#[pyfunction]
pub fn set_grain(py: Python<'_>, grain: Option<u16>) {
    settings(py).grain = grain.map_or(Context::GRAIN, |grain| usize::from(grain).max(1));
}

/// Makes the kernels' loops run on the calling thread, and add up their `slack`.
#[pyfunction]
pub fn set_timing(py: Python<'_>, is_on: bool) {
    settings(py).schedule = if is_on { Schedule::Timed } else { Schedule::Parallel };
}

/// The seconds that unlimited cores would have saved while timing was on.
#[pyfunction]
pub fn slack() -> f64 {
    tasks::slack().as_secs_f64()
}

#[pyfunction]
pub fn simd_levels() -> Vec<&'static str> {
    levels().into_iter().map(|(name, _)| name).collect()
}

#[pyfunction]
pub fn set_simd_level(py: Python<'_>, name: &str) -> PyResult<()> {
    let (_, instructions) = (levels().into_iter().find(|&(known, _)| known == name))
        .ok_or_else(|| PyValueError::new_err(format!("this processor has no {name:?}")))?;
    settings(py).instructions = instructions;
    Ok(())
}
