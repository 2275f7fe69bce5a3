//! The tables of results, in Markdown: each measure for both sides, their ratio, and the geometric mean of the ratios.

use std::fmt::Display;

const MEAN: &str = "**Geometric mean**";

/// A workload that LLVM compiles faster than this shows mostly how long LLVM takes to start.
const SMALL_SECONDS: f64 = 0.5;

/// One side's results on one workload; `None` where nothing was measured.
#[derive(Clone, Copy, Default)]
pub struct Figures {
    /// In the unit of the table's [`Speed`].
    pub run: Option<f64>,
    pub compile_seconds: Option<f64>,
    pub peak_bytes: Option<f64>,
    pub code_bytes: Option<f64>,
}

pub struct Row {
    pub name: String,
    pub chordal: Figures,
    pub llvm: Figures,
    /// The cost of running gcc's program.
    pub gcc: Option<f64>,
}

impl Row {
    fn is_small(&self) -> bool {
        self.llvm.compile_seconds.is_some_and(|seconds| seconds < SMALL_SECONDS)
    }
}

/// How the cost of running a program is measured.
#[derive(Clone, Copy)]
pub enum Speed {
    Seconds,
    Instructions,
}

impl Speed {
    fn measure(self) -> Measure {
        let (title, unit) = match self {
            Speed::Seconds => ("Run time, ms", 1e-3),
            Speed::Instructions => ("Instructions, millions", 1e6),
        };
        Measure { title, figure: |all| all.run, unit, decimals: 1, of_compiler: false }
    }
}

#[derive(Clone, Copy)]
struct Measure {
    title: &'static str,
    figure: fn(&Figures) -> Option<f64>,
    unit: f64,
    decimals: usize,
    /// A cost of compiling. Its ratio is LLVM's figure over Chordal's, and small workloads are not in its mean.
    of_compiler: bool,
}

const KIB: f64 = 1024.0;
const BUILD_MEASURES: [Measure; 3] = [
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
        let counted = rows.iter().filter(|row| !(self.of_compiler && row.is_small()));
        geometric_mean(counted.filter_map(|row| self.ratio(row)))
    }

    fn figure_text(&self, figure: Option<f64>) -> String {
        figure.map_or("-".to_owned(), |figure| format!("{:.*}", self.decimals, figure / self.unit))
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

pub fn table(title: &str, speed: Speed, rows: &[Row]) -> String {
    let measures = [&[speed.measure()][..], &BUILD_MEASURES].concat();
    let titles = |measure: &Measure| [measure.title, "LLVM", if measure.of_compiler { "Less by" } else { "Ratio" }];
    let mut text = heading(title, measures.iter().flat_map(titles));
    for row in rows {
        let cells = |measure: &Measure| {
            let [chordal, llvm] = [&row.chordal, &row.llvm].map(|side| measure.figure_text((measure.figure)(side)));
            [chordal, llvm, measure.ratio_text(measure.ratio(row))]
        };
        text +=
            &line(&format!("{}{}", row.name, if row.is_small() { "\\*" } else { "" }), measures.iter().flat_map(cells));
    }
    text += &means_line(measures.iter().map(|measure| measure.ratio_text(measure.mean(rows))));
    if rows.iter().any(|row| row.is_small()) {
        text += "\n\\* Too small to count in the means of compile time and memory.\n";
    }
    text
}

/// The cost of running gcc's programs, and Chordal's over it.
pub fn gcc_table(title: &str, speed: Speed, rows: &[Row]) -> String {
    let measure = speed.measure();
    let ratio = |row: &Row| Some(row.chordal.run? / row.gcc?);
    let mut text = heading(title, [measure.title, "`gcc -O2`", "Ratio"]);
    for row in rows {
        let cells = [measure.figure_text(row.chordal.run), measure.figure_text(row.gcc), figure_text(ratio(row))];
        text += &line(&row.name, cells);
    }
    text + &means_line([figure_text(geometric_mean(rows.iter().filter_map(ratio)))])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(chordal: f64, llvm: f64) -> Row {
        let figures = |time| Figures { run: Some(time), compile_seconds: Some(time), ..Figures::default() };
        Row { name: "name".to_owned(), chordal: figures(chordal), llvm: figures(llvm), gcc: Some(llvm) }
    }

    #[test]
    fn means_are_geometric_and_only_compile_costs_leave_out_small_workloads() {
        let text = table("C", Speed::Seconds, &[row(1.0, 2.0), row(1.0, 32.0), row(2.0, 0.25)]);
        assert!(text.contains("| **Geometric mean** |  |  | **0.500** |  |  | **8.0x** |  |  | **-** |"), "{text}");
    }

    #[test]
    fn chordal_is_compared_with_gcc() {
        let text = gcc_table("C", Speed::Instructions, &[row(1e6, 2e6), row(1e6, 8e6)]);
        assert!(text.contains("| name | 1.0 | 8.0 | 0.125 |"), "{text}");
        assert!(text.ends_with("| **Geometric mean** |  |  | **0.250** |\n"), "{text}");
    }
}
