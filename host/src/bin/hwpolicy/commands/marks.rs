//! `hwpolicy marks`.

use anyhow::{Result, bail, ensure};
use hwpolicy::{Mark, MarkRequest, Outcome, printable};
use itertools::Itertools;

use crate::common::{TestContext, key_and_value};
use crate::exit::Exit;
use crate::output::{self, Output};
use crate::setup::Setup;

#[derive(clap::Args)]
pub struct Args {
    /// A platform and its resource, such as cuda=H100; their order is that of the marks
    #[arg(long, value_name = "PLATFORM=RESOURCE", value_parser = key_and_value)]
    res: Vec<(String, String)>,
    /// The card count of every platform, or of one [default: 1]
    #[arg(long, value_name = "[PLATFORM=]N", allow_negative_numbers = true)]
    cards: Vec<String>,
    /// Where a device is withheld, judge as `eval --leading` and pytest do
    #[arg(long)]
    leading: bool,
    #[command(flatten)]
    context: TestContext,
}

pub fn run(args: &Args, setup: &Setup, out: &mut Output) -> Result<Exit> {
    let mut test = args.context.any_test();
    if args.leading {
        test = test.leading();
    }
    let mut request = MarkRequest::new(args.res.iter().cloned()).for_test(test);
    for text in &args.cards {
        if let Some((platform, count)) = text.split_once('=') {
            request = request.cards_on(platform, parse_count(count)?);
        } else {
            request = request.cards(parse_count(text)?);
            ensure!(
                args.cards.len() == 1,
                "--cards: give one N, or a PLATFORM=N for each platform"
            );
        }
    }
    let marking = setup.session_on_machine()?.marks(&request)?;
    if out.is_json {
        out.json(&marking);
    } else {
        out.line(printable(&marking.marks.iter().map(written).join(" ")));
        if let Some(reason) = &marking.reason {
            let verdict = out.paint(output::style(marking.outcome), marking.outcome.name());
            out.line(format_args!("{verdict}: {reason}"));
        }
    }
    Ok(if marking.outcome == Outcome::Undecided { Exit::Undecided } else { Exit::Success })
}

fn parse_count(text: &str) -> Result<i64> {
    match text.trim().parse() {
        Ok(count) => Ok(count),
        Err(_) => bail!("--cards: `{text}` is not a whole number"),
    }
}

/// A mark as Python would write it: `distributed_cuda(num_cards=2)`.
fn written(mark: &Mark) -> String {
    let kwargs: Vec<_> = mark.kwargs.iter().map(|(key, value)| format!("{key}={value}")).collect();
    if kwargs.is_empty() {
        mark.name.clone()
    } else {
        format!("{}({})", mark.name, kwargs.join(", "))
    }
}
