//! A workflow's flow of information: which relation each block computes from which, and where two runs differ.

use twinproof_checker::first_order::Content;
use twinproof_model::Numbered;
use twinproof_model::first_order::{Block, Run, Structure, Symbol, Workflow};

use super::drawing::{Drawing, MOST_NODES, Node};
use super::panel::{Figure, Frames, Look, Panel};

/// What each change of a block reads, with what it writes.
fn flows<'a>(workflow: &'a Workflow, block: &'a Block) -> impl Iterator<Item = [Symbol; 2]> {
    block.changes.iter().flat_map(|change| {
        let read = change.guard.symbols().into_iter().filter(|symbol| workflow.vocabulary[*symbol].result.is_none());
        read.map(|symbol| [symbol, change.relation])
    })
}

/// Each block that a run executes, and the state after it with the inputs that it had.
fn history(workflow: &Workflow, run: &Run) -> Vec<(usize, Structure)> {
    let (control, mut state) = (workflow.control_flow(), run.start.clone());
    let each = run.steps.iter().filter_map(|step| {
        let block = control.moves[step.edge].block?;
        state = workflow.blocks[block].execute(&state, &step.inputs);
        Some((block, state.with(&step.inputs)))
    });
    each.collect()
}

pub fn flow(workflow: &Workflow, content: &Content, frames: &Frames) -> Option<Panel> {
    let runs: Vec<_> = match content {
        Content::Invariant(_) => return None,
        Content::Run(run) => vec![history(workflow, run)],
        Content::Leak(leak) => leak.runs.iter().map(|run| history(workflow, run)).collect(),
    };
    let symbols: Numbered<Symbol> = workflow.oracles.iter().map(|it| it.symbol).chain(workflow.relations()).collect();
    if symbols.len() > MOST_NODES {
        return None;
    }
    let ends = |flow: [Symbol; 2]| Some([symbols.get_index_of(&flow[0])?, symbols.get_index_of(&flow[1])?]);
    let mut drawing = Drawing::default();
    drawing.hides_starts = true;
    drawing.nodes.extend(symbols.iter().map(|&symbol| {
        let mut all_flows = workflow.blocks.iter().flat_map(|block| flows(workflow, block));
        let (info, is_start) = (&workflow.vocabulary[symbol], !all_flows.any(|[from, to]| from != to && to == symbol));
        Node { is_start, is_special: info.input, ..Node::new(&info.name) }
    }));
    for (number, block) in (1..).zip(&workflow.blocks) {
        flows(workflow, block).filter_map(ends).for_each(|ends| _ = drawing.arrow(ends, &number.to_string()));
    }
    // The first row of each block names it.
    for (frame, done) in frames.progress(|done, row| done + usize::from(!row.cells[0].is_empty())) {
        let (number, state) = runs[0].get(done.checked_sub(1)?)?;
        let block = &workflow.blocks[*number];
        for ends in flows(workflow, block).filter_map(ends) {
            drawing.arrow(ends, &(number + 1).to_string()).add(Look::Now, frame);
        }
        let lit: Vec<Symbol> = match runs.get(1) {
            Some(other) => state.differences(&other.get(done - 1)?.1).map(|(symbol, _)| symbol).collect(),
            None => block.targets(),
        };
        for node in lit.iter().filter_map(|symbol| symbols.get_index_of(symbol)) {
            drawing.nodes[node].cues.add(Look::Possible, frame);
        }
    }
    let legend = match content {
        Content::Leak(_) => {
            "An arrow has the numbers of its blocks. Yellow: differs between the two runs after this block. Heavy border: an oracle."
        }
        _ => "An arrow has the numbers of its blocks. Yellow: this block writes it. Heavy border: an oracle.",
    };
    let title = "the flow of information".to_owned();
    drawing.is_small().then(|| Panel { title, figure: Figure::Drawing(drawing), legend, captions: Vec::new() })
}
