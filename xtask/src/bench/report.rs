//! The tables of results, in Markdown: each measure for both sides, their ratio, and the geometric mean of the ratios.

use super::rivals::Rival;
use std::fmt::Display;

const MEAN: &str = "**Geometric mean**";

/// One side's results on one workload; `None` where nothing was measured.
#[derive(Clone, Copy, Default)]
pub struct Figures {
    pub run_seconds: Option<f64>,
    pub compile_seconds: Option<f64>,
    pub peak_bytes: Option<f64>,
    pub code_bytes: Option<f64>,
}

pub struct Row {
    pub name: String,
    pub small: bool,
    pub chordal: Figures,
    pub llvm: Figures,
    /// The run time of each rival's program.
    pub rivals: [Option<f64>; Rival::ALL.len()],
}

struct Measure {
    title: &'static str,
    figure: fn(&Figures) -> Option<f64>,
    unit: f64,
    decimals: usize,
    /// A cost of compiling. Its ratio is LLVM's figure over Chordal's, and small workloads are not in its mean.
    of_compiler: bool,
}

const KIB: f64 = 1024.0;
const MEASURES: [Measure; 4] = [
    Measure { title: "Run time, s", figure: |all| all.run_seconds, unit: 1.0, decimals: 3, of_compiler: false },
    Measure { title: "Compile time, s", figure: |all| all.compile_seconds, unit: 1.0, decimals: 3, of_compiler: true },
    Measure { title: "Memory, MiB", figure: |all| all.peak_bytes, unit: KIB * KIB, decimals: 1, of_compiler: true },
    Measure { title: "Code size, KiB", figure: |all| all.code_bytes, unit: KIB, decimals: 1, of_compiler: false },
];

impl Measure {
    fn ratio(&self, row: &Row) -> Option<f64> {
        let (chordal, llvm) = ((self.figure)(&row.chordal)?, (self.figure)(&row.llvm)?);
        Some(if self.of_compiler { llvm / chordal } else { chordal / llvm })
    }

    fn mean(&self, rows: &[Row]) -> Option<f64> {
        let counted = rows.iter().filter(|row| !(self.of_compiler && row.small));
        geometric_mean(counted.filter_map(|row| self.ratio(row)))
    }

    fn figure_text(&self, figures: &Figures) -> String {
        (self.figure)(figures).map_or("-".to_owned(), |figure| format!("{:.*}", self.decimals, figure / self.unit))
    }

    fn ratio_text(&self, ratio: Option<f64>) -> String {
        match ratio {
            None => "-".to_owned(),
            Some(ratio) if self.of_compiler => format!("{ratio:.1}x"),
            Some(ratio) => format!("{ratio:.3}"),
        }
    }
}

/// The mean of some ratios, if there are any.
pub fn geometric_mean(ratios: impl Iterator<Item = f64>) -> Option<f64> {
    let logarithms: Vec<f64> = ratios.map(f64::ln).collect();
    (!logarithms.is_empty()).then(|| (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp())
}

/// A figure to three places, or a dash.
pub fn figure_text(figure: Option<f64>) -> String {
    figure.map_or("-".to_owned(), |figure| format!("{figure:.3}"))
}

/// A row of a Markdown table.
pub fn line(title: &str, cells: impl IntoIterator<Item = impl Display>) -> String {
    cells.into_iter().fold(format!("| {title} |"), |line, cell| format!("{line} {cell} |")) + "\n"
}

/// The first two rows of a Markdown table.
pub fn heading<'a>(title: &str, columns: impl IntoIterator<Item = &'a str>) -> String {
    let columns = Vec::from_iter(columns);
    format!("{}{}|\n", line(title, &columns), "|---".repeat(columns.len() + 1))
}

/// The last row of a table whose columns come in threes: two figures and their ratio.
pub fn means_line(means: impl IntoIterator<Item = String>) -> String {
    line(MEAN, means.into_iter().flat_map(|mean| [String::new(), String::new(), format!("**{mean}**")]))
}

pub fn table(rows: &[Row]) -> String {
    let titles = |measure: &Measure| [measure.title, "LLVM", if measure.of_compiler { "Less by" } else { "Ratio" }];
    let mut text = heading("Workload", MEASURES.iter().flat_map(titles));
    for row in rows {
        let cells = |measure: &Measure| {
            [measure.figure_text(&row.chordal), measure.figure_text(&row.llvm), measure.ratio_text(measure.ratio(row))]
        };
        text += &line(&format!("{}{}", row.name, if row.small { "\\*" } else { "" }), MEASURES.iter().flat_map(cells));
    }
    text += &means_line(MEASURES.iter().map(|measure| measure.ratio_text(measure.mean(rows))));
    if rows.iter().any(|row| row.small) {
        text += "\n\\* Too small to count in the means of compile time and memory.\n";
    }
    text
}

/// The run time of each rival's program, and Chordal's over it.
pub fn rivals_table(rows: &[Row]) -> String {
    let ratio = |row: &Row, at: usize| Some(row.chordal.run_seconds? / row.rivals[at]?);
    let columns = 0..Rival::ALL.len();
    let titles = Rival::ALL.into_iter().flat_map(|rival| [rival.title(), "Ratio"]);
    let mut text = heading("Workload", ["Run time, s"].into_iter().chain(titles));
    for row in rows {
        let figures = columns.clone().flat_map(|at| [row.rivals[at], ratio(row, at)]);
        text += &line(&row.name, [row.chordal.run_seconds].into_iter().chain(figures).map(figure_text));
    }
    let means = columns.map(|at| figure_text(geometric_mean(rows.iter().filter_map(|row| ratio(row, at)))));
    text + &line(MEAN, [String::new()].into_iter().chain(means.flat_map(|mean| [String::new(), format!("**{mean}**")])))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(small: bool, chordal: f64, llvm: f64) -> Row {
        let figures = |time| Figures { run_seconds: Some(time), compile_seconds: Some(time), ..Figures::default() };
        Row {
            name: "name".to_owned(),
            small,
            chordal: figures(chordal),
            llvm: figures(llvm),
            rivals: [Some(llvm), None],
        }
    }

    #[test]
    fn means_are_geometric_and_only_compile_costs_leave_out_small_workloads() {
        let text = table(&[row(false, 1.0, 2.0), row(false, 1.0, 32.0), row(true, 8.0, 1.0)]);
        assert!(text.contains("| **Geometric mean** |  |  | **0.500** |  |  | **8.0x** |  |  | **-** |"), "{text}");
    }

    #[test]
    fn chordal_is_compared_with_each_rival() {
        let text = rivals_table(&[row(false, 1.0, 2.0), row(true, 1.0, 8.0)]);
        assert!(text.contains("| name | 1.000 | 8.000 | 0.125 | - | - |"), "{text}");
        assert!(text.ends_with("| **Geometric mean** |  |  | **0.250** |  | **-** |\n"), "{text}");
    }
}
