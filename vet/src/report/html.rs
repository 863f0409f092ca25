//! A report as one page, which loads nothing and runs no script.

use askama::Template;

use super::plot::Plot;
use super::{Report, Vetted};

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    report: &'a Report,
}

impl Report {
    /// The page. The template escapes every value.
    pub fn html(&self) -> anyhow::Result<String> {
        Ok(Page { report: self }.render()?)
    }
}

impl Vetted {
    fn plot(&self) -> Option<Plot> {
        Plot::new(
            &self.sampled.as_ref()?.cost.growth,
            &self.enforced.as_ref()?.limits,
        )
    }
}

/// The class of a line of a diff.
fn line_class(line: &str) -> &'static str {
    match line.chars().next() {
        Some('+') => "added",
        Some('-') => "removed",
        Some('@') => "ours",
        _ => "kept",
    }
}
