//! The lines that the benchmark prints: one for each input, and one for each peer at the end of a job.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::Measurement;

/// One of Twinproof's commands.
pub struct Ours {
    pub run: Measurement,
    /// The seconds that the same calls of the library take in a process that is running already.
    pub library: Option<f64>,
    /// The command's wall time with `--threads 1`.
    pub one_thread: Option<f64>,
}

#[derive(Clone)]
pub struct Peer {
    pub name: String,
    /// Which of its methods this is, where the best is taken.
    pub mode: String,
    pub run: Measurement,
    /// `None` if it gave none.
    pub answer: Option<String>,
}

impl From<Measurement> for Ours {
    fn from(run: Measurement) -> Self {
        Self { run, library: None, one_thread: None }
    }
}

#[derive(Default)]
pub struct Table {
    /// For each peer, our seconds and its seconds on the rows that we answered.
    times: RefCell<BTreeMap<String, Vec<[f64; 2]>>>,
    disagreements: RefCell<Vec<String>>,
}

fn figures(run: &Measurement) -> String {
    format!("{:8.4} {:8.3} {:5.0}", run.wall, run.cpu, run.megabytes)
}

impl Table {
    pub fn start(job: &str) -> Self {
        println!(
            "\n{job:44} {:>9} {:>8} {:>8} {:>5} {:>9} {:>5}   peer: wall s, CPU s, MB, and its wall time over ours",
            "answer", "wall s", "CPU s", "MB", "library s", "cores"
        );
        Self::default()
    }

    /// A line whose answer is the verdict.
    pub fn row<'a>(&self, input: &str, ours: &Ours, peers: impl IntoIterator<Item = &'a Peer>) {
        self.row_with(input, ours, ours.run.verdict(), peers);
    }

    pub fn row_with<'a>(
        &self,
        input: &str,
        Ours { run, library, one_thread }: &Ours,
        answer: Option<&str>,
        peers: impl IntoIterator<Item = &'a Peer>,
    ) {
        let library = library.map_or_else(String::new, |seconds| format!("{seconds:.4}"));
        let gain = one_thread.map_or_else(String::new, |seconds| format!("{:.2}x", seconds / run.wall));
        let mut line = format!("{input:44.44} {:>9} {} {library:>9} {gain:>5}", answer.unwrap_or("none"), figures(run));
        for peer in peers {
            let ratio = peer.run.wall / run.wall;
            let count =
                || self.times.borrow_mut().entry(peer.name.clone()).or_default().push([run.wall, peer.run.wall]);
            let outcome = match (answer, peer.answer.as_deref()) {
                (None, theirs) => format!("answers {}", theirs.unwrap_or("nothing")),
                (_, None) if peer.run.code.is_some() => "answers nothing".to_owned(),
                (ours, Some(theirs)) if ours != Some(theirs) => {
                    self.disagreements.borrow_mut().push(format!("{} gives another answer on {input}", peer.name));
                    format!("answers {theirs}")
                }
                (_, theirs) => {
                    count();
                    format!("{}{ratio:.1}x", if theirs.is_none() { ">" } else { "" })
                }
            };
            line +=
                &format!("   {} {} {outcome}", format!("{} {}", peer.name, peer.mode).trim_end(), figures(&peer.run));
        }
        println!("{}", line.trim_end());
    }

    /// Sums up the rows on which a peer takes more than `slow` seconds. Gives the disagreements.
    pub fn finish(self, slow: f64) -> Vec<String> {
        for (peer, times) in self.times.into_inner() {
            let lags = || times.iter().map(|[ours, theirs]| ours - theirs).filter(|lag| *lag > 0.0);
            let (lost, worst) = (lags().count(), lags().fold(0.0, f64::max));
            print!("{peer}: quicker than us on {lost} of {} rows, by at most {worst:.4} s", times.len());
            let counted: Vec<_> = times.iter().filter(|[_, theirs]| *theirs > slow).collect();
            if !counted.is_empty() {
                let [ours, theirs] = [0, 1].map(|side| counted.iter().map(|pair| pair[side]).sum::<f64>());
                let ratios = || counted.iter().map(|[ours, theirs]| theirs / ours);
                let mean = (ratios().map(f64::ln).sum::<f64>() / counted.len() as f64).exp();
                print!(
                    "; on the {} that take it over {slow} s, {ours:.2} s against {theirs:.2} s ({:.1}x), geometric mean {mean:.1}x, least {:.1}x",
                    counted.len(),
                    theirs / ours,
                    ratios().fold(f64::INFINITY, f64::min)
                );
            }
            println!();
        }
        self.disagreements.into_inner()
    }
}
