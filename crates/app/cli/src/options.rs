//! The options that several commands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Once};
use std::time::Duration;

use signal_hook::consts::SIGINT;
use twinproof::{Budget, Limits, Request, Verilog};

#[derive(clap::Args)]
pub struct Models {
    /// `.twin` files, and models in other tools' formats, which are named M1, M2, ... (M is M1)
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// One check, named `e`, in place of those in the files
    #[arg(short = 'e', long, value_name = "PROPERTY")]
    pub property: Option<String>,
    /// Only the check of this name; may be repeated
    #[arg(long, value_name = "NAME")]
    pub only: Vec<String>,
    #[command(flatten)]
    design: Design,
}

#[derive(Clone, clap::Args)]
struct Design {
    /// The top module [default: the one that no other instantiates]
    #[arg(long, value_name = "MODULE", help_heading = "Verilog")]
    top: Option<String>,
    /// Look for included files in this folder too; may be repeated
    #[arg(short = 'I', long, value_name = "FOLDER", help_heading = "Verilog")]
    include: Vec<PathBuf>,
    /// Define a macro; may be repeated
    #[arg(short = 'D', long, value_name = "NAME[=TEXT]", help_heading = "Verilog")]
    define: Vec<String>,
    /// Set a parameter of the top module; may be repeated
    #[arg(short = 'P', long, value_name = "NAME=VALUE", help_heading = "Verilog")]
    parameter: Vec<String>,
}

impl Models {
    pub fn request(&self) -> Request {
        let only = Some(self.only.clone()).filter(|only| !only.is_empty());
        let Design { top, include, define, parameter } = self.design.clone();
        let verilog = Verilog { top, include_folders: include, defines: define, parameters: parameter };
        Request { property: self.property.clone(), only, verilog, ..Request::files(&self.files) }
    }
}

/// For a command that works on one system, or on what one check is about.
#[derive(clap::Args)]
pub struct Subject {
    #[command(flatten)]
    models: Models,
    /// The system, if there are several: a name, or an expression such as 'A || B'
    #[arg(long, value_name = "SYSTEM", conflicts_with_all = ["property", "only"])]
    system: Option<String>,
}

impl Subject {
    pub fn request(&self) -> Request {
        let request = Request { system: self.system.clone(), ..self.models.request() };
        if self.system.is_some() { Request { only: Some(Vec::new()), ..request } } else { request }
    }
}

#[derive(clap::Args)]
pub struct Resources {
    /// The time for each check; `inf` has no limit
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    timeout: Duration,
    #[command(flatten)]
    memory: Memory,
    /// How many threads may work at once [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

#[derive(clap::Args)]
pub struct Memory {
    /// The memory for the process, such as 500M or 4G [default: 80% of the machine's or its cgroup's]
    #[arg(long, value_name = "SIZE", value_parser = bytes)]
    memory: Option<u64>,
}

fn seconds(text: &str) -> Result<Duration, String> {
    let seconds =
        text.parse::<f64>().ok().filter(|seconds| *seconds > 0.0).ok_or("expected a number of seconds above 0")?;
    Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}

fn bytes(text: &str) -> Result<u64, String> {
    let bytes = parse_size::Config::new().with_binary().parse_size(text).ok();
    bytes.filter(|bytes| *bytes >= 1 << 20).ok_or_else(|| "expected a size of 1M or more, such as 500M or 4G".into())
}

static MACHINE_MEMORY: LazyLock<Option<u64>> = LazyLock::new(crate::machine::memory);

/// How long after a Ctrl-C another one ends the process. Tools such as `timeout` send one signal twice.
const GRACE: Duration = Duration::from_millis(300);

/// Ctrl-C sets this, so that work ends with what it has established.
static INTERRUPT: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
    let [flag, is_impatient] = [(); 2].map(|()| Arc::new(AtomicBool::new(false)));
    _ = signal_hook::flag::register_conditional_default(SIGINT, is_impatient.clone());
    _ = signal_hook::flag::register(SIGINT, flag.clone());
    let interrupted = flag.clone();
    std::thread::spawn(move || {
        while !is_impatient.load(Ordering::Relaxed) {
            let was_interrupted = interrupted.load(Ordering::Relaxed);
            std::thread::sleep(GRACE);
            is_impatient.store(was_interrupted, Ordering::Relaxed);
        }
    });
    flag
});

impl Memory {
    /// Each command asks for this before it starts a thread.
    fn limit(&self) -> Option<u64> {
        static FITTED: Once = Once::new();
        let limit = self.memory.or_else(|| MACHINE_MEMORY.map(|bytes| bytes / 5 * 4));
        limit.inspect(|limit| FITTED.call_once(|| twinproof_budget::fit_allocator_to(*limit)))
    }

    /// For a command that waits for input: it has no time limit, and Ctrl-C ends it at once.
    pub fn endless_budget(&self) -> Budget {
        Budget::new(&Limits { memory: self.limit(), ..Limits::default() })
    }
}

impl Resources {
    pub fn limits(&self) -> Limits {
        let memory = self.memory.limit();
        Limits { time: Some(self.timeout), memory, threads: self.threads, interrupt: INTERRUPT.clone() }
    }

    /// For writing, which keeps the time by itself, since waiting for a reader must not count.
    pub fn untimed_budget(&self) -> Budget {
        Budget::new(&Limits { time: None, ..self.limits() })
    }

    /// The time of so many checks.
    pub fn time_of(&self, checks: usize) -> Option<Duration> {
        self.timeout.checked_mul(checks.max(1).try_into().ok()?)
    }

    /// A fresh budget, whose clock starts now.
    pub fn budget(&self) -> Budget {
        Budget::new(&self.limits())
    }
}
