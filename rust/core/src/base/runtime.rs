//! What every kernel shares: its errors, its SIMD level and the request to stop.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};

use fearless_simd::Level;

use crate::base::byte_products::Vnni;
use crate::base::tasks::Schedule;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Error {
    /// An argument breaks the kernel's contract; the text says how.
    Invalid(String),
    /// The caller asked to stop, through [`Context::interrupt`].
    Interrupted,
}

pub type Result<T> = std::result::Result<T, Error>;

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid(reason) => formatter.write_str(reason),
            Self::Interrupted => formatter.write_str("interrupted"),
        }
    }
}

impl std::error::Error for Error {}

/// Returns [`Error::Invalid`] with the formatted text unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($reason:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($reason)+)));
        }
    };
}

/// The circumstances of one call.
#[derive(Debug)]
pub struct Context {
    /// Dispatch on this inside each rayon task: CPU features do not cross into its closures.
    pub level: Level,
    pub vnni: Option<Vnni>,
    pub schedule: Schedule,
    /// The fewest pixels that are worth a task. Tests lower it, to have seams in small arrays.
    pub grain: usize,
    interrupted: AtomicBool,
}

impl Context {
    pub const GRAIN: usize = 1 << 14;

    pub fn new(level: Level, vnni: Option<Vnni>, schedule: Schedule, grain: usize) -> Self {
        Self { level, vnni, schedule, grain, interrupted: AtomicBool::new(false) }
    }

    /// Makes every later [`Context::check`] fail.
    pub fn interrupt(&self) {
        self.interrupted.store(true, Ordering::Relaxed);
    }

    /// Long kernels call this once a row, tile or round. It costs one load.
    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.interrupted.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }
}

impl Default for Context {
    fn default() -> Self {
        let vnni = Vnni::detect().first().map(|best| best.1);
        Self::new(Level::new(), vnni, Schedule::Parallel, Self::GRAIN)
    }
}
