//! The steps of systems that are built from others.

use std::collections::BTreeMap;

use super::Interpreter;
use crate::{Edge, Halt, Numbered, SILENT, System};

impl Interpreter {
    pub(super) fn tuples(&mut self, choices: &[Vec<u32>]) -> Result<Vec<u32>, Halt> {
        let mut tuples = vec![Vec::with_capacity(choices.len())];
        for options in choices {
            let Some((last, others)) = options.split_last() else { return Ok(Vec::new()) };
            for index in 0..tuples.len() {
                self.budget.check()?;
                others.iter().for_each(|option| tuples.push([&tuples[index][..], &[*option]].concat()));
                tuples[index].push(*last);
            }
        }
        Ok(tuples.into_iter().map(|tuple| self.compound.insert_full(tuple).0 as u32).collect())
    }

    pub(super) fn synchronize(&mut self, members: &[System], state: u32) -> Result<(Vec<Edge>, bool), Halt> {
        let tuple = self.compound[state as usize].clone();
        let (mut edges, mut offered, mut is_final) = (Vec::new(), Numbered::default(), true);
        for (index, member) in self.inner.iter_mut().enumerate() {
            is_final &= member.is_final(tuple[index])?;
            for edge in member.known_edges(tuple[index]) {
                if edge.label == SILENT {
                    let mut next = tuple.clone();
                    next[index] = edge.target;
                    edges.push(Edge { label: SILENT, target: self.compound.insert_full(next).0 as u32 });
                } else {
                    offered.insert(self.events.respell(member.events.label(edge.label).clone()));
                }
            }
        }
        for label in offered {
            let mut choices = Vec::new();
            for ((member, system), &state) in self.inner.iter_mut().zip(members).zip(&tuple) {
                choices.push(if system.has_event(&label) { member.after(&[state], &label)? } else { vec![state] });
            }
            let label = self.events.intern(&label);
            edges.extend(self.tuples(&choices)?.into_iter().map(|target| Edge { label, target }));
        }
        Ok((edges, is_final))
    }

    pub(super) fn follow(&mut self, state: u32) -> Result<(Vec<Edge>, bool), Halt> {
        let [system, watcher] = &mut self.inner[..] else { unreachable!("a pair") };
        let [own, watching] = self.compound[state as usize][..] else { unreachable!("a pair") };
        let is_final = system.is_final(own)? & watcher.is_final(watching)?;
        let lost = watcher.closed_set(Vec::new())?;
        let mut edges = Vec::new();
        for edge in system.known_edges(own) {
            let label = system.events.label(edge.label);
            let next = if edge.label == SILENT { Some(watching) } else { watcher.after(&[watching], label)?.pop() };
            let target = self.compound.insert_full(vec![edge.target, next.unwrap_or(lost)]).0 as u32;
            edges.push(Edge { label: self.events.intern(label), target });
        }
        Ok((edges, is_final))
    }

    pub(super) fn relabel(&mut self, state: u32, is_hidden: impl Fn(&str) -> bool) -> Result<(Vec<Edge>, bool), Halt> {
        let inner = &mut self.inner[0];
        let is_final = inner.is_final(state)?;
        let edges = inner.known_edges(state).iter().map(|edge| {
            let label = inner.events.label(edge.label);
            Edge { label: if is_hidden(label) { SILENT } else { self.events.intern(label) }, ..*edge }
        });
        Ok((edges.collect(), is_final))
    }

    pub(super) fn subset_steps(&mut self, state: u32) -> Result<(Vec<Edge>, bool), Halt> {
        let set = self.compound[state as usize].clone();
        let (mut offered, mut is_final) = (BTreeMap::<u32, Vec<u32>>::new(), false);
        for &member in &set {
            is_final |= self.inner[0].is_final(member)?;
            for edge in self.inner[0].known_edges(member).iter().filter(|edge| edge.label != SILENT) {
                offered.entry(edge.label).or_default().push(edge.target);
            }
        }
        let mut edges = Vec::new();
        for (event, next) in offered {
            let label = self.inner[0].events.label(event).clone();
            edges.push(Edge { label: self.events.intern(&label), target: self.closed_set(next)? });
        }
        Ok((edges, is_final))
    }

    pub(super) fn closed_set(&mut self, states: Vec<u32>) -> Result<u32, Halt> {
        let mut set = self.inner[0].reach(states, |label| label == crate::TAU)?;
        set.sort_unstable();
        Ok(self.compound.insert_full(set).0 as u32)
    }
}
