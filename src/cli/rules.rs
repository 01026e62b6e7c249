//! The options that name one rule file.

use std::path::PathBuf;

use clap::Args;
use clap::builder::PossibleValuesParser;
use passlog::{Error, Pass};

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct Rules {
    /// A shipped pass
    #[arg(short, long, value_name = "NAME")]
    #[arg(value_parser = PossibleValuesParser::new(Pass::shipped_names()))]
    pass: Option<String>,
    /// A shipped analysis
    #[arg(short, long, value_name = "NAME")]
    #[arg(value_parser = PossibleValuesParser::new(Pass::shipped_analysis_names()))]
    analysis: Option<String>,
    /// A rule file of your own
    #[arg(long, value_name = "FILE")]
    pub rules: Option<PathBuf>,
}

impl Rules {
    pub fn load(&self) -> Result<Pass, Error> {
        match self {
            Self { rules: Some(path), .. } => Pass::from_file(path),
            Self { pass: Some(name), .. } => Pass::shipped(name),
            Self { analysis, .. } => {
                Pass::shipped_analysis(analysis.as_deref().unwrap_or_default())
            }
        }
    }
}
