//! Times several kinds of work in turn, so that each meets the same load.

use std::time::{Duration, Instant};

use wasmtime::Result;
use wasmtime::error::Context;

/// Does its work so many times, and checks each answer.
type Work<'a> = Box<dyn FnMut(u32) -> Result<()> + 'a>;

pub(crate) struct Table<'a> {
    rows: Vec<(String, Work<'a>)>,
    turn: Duration,
}

impl<'a> Table<'a> {
    /// Each turn of a row takes at least so many milliseconds.
    pub(crate) fn with_turns_of(millis: u64) -> Self {
        let (rows, turn) = (Vec::new(), Duration::from_millis(millis));
        Self { rows, turn }
    }

    pub(crate) fn row(
        self,
        name: impl Into<String>,
        mut once: impl FnMut() -> Result<()> + 'a,
    ) -> Self {
        self.batch_row(name, move |times| (0..times).try_for_each(|_| once()))
    }

    pub(crate) fn batch_row(
        mut self,
        name: impl Into<String>,
        work: impl FnMut(u32) -> Result<()> + 'a,
    ) -> Self {
        self.rows.push((name.into(), Box::new(work)));
        self
    }

    /// A ratio is the median of each round's own, which a machine's changing pace leaves alone.
    /// The best turns, at the second percentile, are those that its other tenants left alone.
    pub(crate) fn print(mut self, title: &str, rounds: usize) -> Result<()> {
        let mut columns = Vec::new();
        for (name, work) in &mut self.rows {
            let times = batch_size(work, self.turn).context(name.clone())?;
            columns.push((name, work, times, Vec::new()));
        }
        for _ in 0..rounds {
            for (_, work, times, samples) in &mut columns {
                samples.push(time(work, *times)?.as_secs_f64() * 1e6 / f64::from(*times));
            }
        }

        println!("\n{title}");
        let heads = ["median µs", "÷ first", "first ÷", "best µs", "first ÷"];
        println!(
            "{:30}{}",
            "",
            String::from_iter(heads.map(|it| format!("{it:>11}")))
        );
        let mut first = None;
        for (name, _, _, samples) in &columns {
            let first = *first.get_or_insert(samples);
            let ratio = percentile(
                50,
                first.iter().zip(samples).map(|(first, own)| own / first),
            );
            let time = percentile(50, samples.iter().copied());
            let [best, firsts_best] = [samples, first].map(|it| percentile(2, it.iter().copied()));
            let cells = [time, ratio, ratio.recip(), best, firsts_best / best];
            println!(
                "{name:30}{}",
                String::from_iter(cells.map(|it| format!("{it:11.3}")))
            );
        }
        Ok(())
    }
}

/// Finding it also warms the work up.
fn batch_size(work: &mut Work, turn: Duration) -> Result<u32> {
    work(2)?;
    let mut times = 2;
    while time(work, times)? < turn {
        times *= 2;
    }
    Ok(times)
}

fn time(work: &mut Work, times: u32) -> Result<Duration> {
    let started = Instant::now();
    work(times)?;
    Ok(started.elapsed())
}

fn percentile(percent: usize, values: impl Iterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_unstable_by(f64::total_cmp);
    let position = values.len().saturating_sub(1) * percent / 100;
    values.get(position).copied().unwrap_or(f64::NAN)
}
