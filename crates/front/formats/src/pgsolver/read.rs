//! Reads a game in blocks, on all cores.

use std::io::{self, Read};
use std::ops::Range;

use twinproof_budget::{Budget, Stop};
use twinproof_model::game::{Game, MAX_PRIORITY, Player, SIZE_LIMIT, Vertex};

use super::scan::Scanner;
use super::{Fault, GameFile, Place};
use crate::FormatError;
use crate::blocks::Blocks;

#[derive(Debug, thiserror::Error)]
pub enum StreamError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Format(#[from] Box<Fault>),
    #[error(transparent)]
    Stopped(#[from] Stop),
}

/// Reads a game from its whole text.
pub fn read(text: &str) -> Result<GameFile, FormatError> {
    let whole = || {
        let mut scanner = Scanner::new(text.as_bytes(), 0);
        let header = Header::read(&mut scanner)?;
        let mut assembly = Assembly::default();
        assembly.append(&Piece::read(&mut scanner)?)?;
        assembly.finish(header)
    };
    whole().map_err(|fault| fault.locate(text))
}

/// Reads a game from a stream of UTF-8.
pub fn read_stream(stream: impl Read, budget: &Budget) -> Result<GameFile, StreamError> {
    let mut blocks = Blocks::new(stream, last_cut);
    let mut text = Vec::new();
    let mut header = Header::default();
    let mut assembly = Assembly::default();
    // Blank lines may push the header's second line out of the first block.
    while assembly.game.vertex_count() == 0
        && let Some(offset) = blocks.next(&mut text)?
    {
        let mut scanner = Scanner::new(&text, offset);
        let found = Header::read(&mut scanner)?;
        header = Header { size: header.size.or(found.size), start: header.start.or(found.start) };
        assembly.append(&Piece::read(&mut scanner)?)?;
    }

    budget.pipeline(
        &mut (),
        |(), job: &mut Job| {
            let next = blocks.next(&mut job.text).map_err(|error| job.piece = Some(Err(error.into())));
            next.map_or(true, |offset| offset.inspect(|offset| job.offset = *offset).is_some())
        },
        || {
            |job: &mut Job| {
                _ = job.piece.get_or_insert_with(|| Ok(Piece::read(&mut Scanner::new(&job.text, job.offset))?))
            }
        },
        |(), job| Ok::<_, StreamError>(assembly.append(&job.piece.take().expect("it has been read")?)?),
    )?;
    Ok(assembly.finish(header)?)
}

#[derive(Default)]
struct Job {
    text: Vec<u8>,
    offset: usize,
    piece: Option<Result<Piece, StreamError>>,
}

/// After a `;` that ends its line. No name spans lines, so that is never inside one.
fn last_cut(bytes: &[u8]) -> Option<usize> {
    let ends_line = |&after: &usize| {
        matches!(bytes[after..].iter().find(|byte| !matches!(byte, b' ' | b'\t')), Some(b'\n' | b'\r'))
    };
    memchr::memrchr_iter(b';', bytes).map(|at| at + 1).find(ends_line)
}

#[derive(Default)]
struct Header {
    size: Option<(u32, Range<usize>)>,
    start: Option<(u32, Range<usize>)>,
}

impl Header {
    fn read(scanner: &mut Scanner) -> Result<Self, Box<Fault>> {
        Ok(Self { size: scanner.setting("parity")?, start: scanner.setting("start")? })
    }
}

/// Consecutive declarations. Successors are still ids.
#[derive(Default)]
struct Piece {
    game: Game,
    ids: Vec<u32>,
}

impl Piece {
    fn read(scanner: &mut Scanner) -> Result<Self, Box<Fault>> {
        let (mut piece, mut successors) = (Self::default(), Vec::new());
        while scanner.peek().is_some() {
            piece.declare(scanner, &mut successors)?;
        }
        Ok(piece)
    }

    #[inline(always)]
    fn declare(&mut self, scanner: &mut Scanner, successors: &mut Vec<u32>) -> Result<(), Box<Fault>> {
        self.ids.push(scanner.number("the id of a vertex", u32::MAX)?);
        let priority = scanner.number("a priority", MAX_PRIORITY)?;
        let owner = Player::of(scanner.number("an owner", 1)?);
        successors.clear();
        loop {
            successors.push(scanner.number("a successor", u32::MAX)?);
            if !scanner.eat(b',') {
                break;
            }
        }
        self.game.push(owner, priority, successors.iter().copied());
        scanner.skip_name()?;
        scanner.end("`,` and a successor, a name in quotes, or `;`")
    }
}

pub(super) fn declaration_span(text: &str, index: usize) -> Option<Range<usize>> {
    let mut scanner = Scanner::new(text.as_bytes(), 0);
    Header::read(&mut scanner).ok()?;
    let (mut piece, mut successors, mut start) = (Piece::default(), Vec::new(), 0);
    for _ in 0..=index {
        start = scanner.offset();
        piece.declare(&mut scanner, &mut successors).ok()?;
    }
    Some(scanner.span_from(start))
}

/// The declarations so far, in the order of the file.
#[derive(Default)]
struct Assembly {
    game: Game,
    /// Empty for as long as the ids are 0, 1, 2 and so on.
    ids: Vec<u32>,
    highest_successor: u32,
}

impl Assembly {
    fn append(&mut self, piece: &Piece) -> Result<(), Box<Fault>> {
        let count = self.game.vertex_count();
        if self.game.edges().all().len() + piece.game.edges().all().len() >= SIZE_LIMIT {
            return Err(fault_in(count, "the game is too large: it must have fewer than 2^30 edges".into()));
        }
        if !self.ids.is_empty() || !piece.ids.iter().copied().eq(count as u32..(count + piece.ids.len()) as u32) {
            self.ids.extend(self.ids.len() as u32..count as u32);
            self.ids.extend_from_slice(&piece.ids);
        }
        self.highest_successor = piece.game.edges().all().iter().fold(self.highest_successor, |most, &id| most.max(id));
        self.game.append(&piece.game);
        Ok(())
    }

    fn finish(self, header: Header) -> Result<GameFile, Box<Fault>> {
        let count = self.game.vertex_count() as u32;
        let highest = self.ids.iter().copied().max().or(count.checked_sub(1));
        let Some(highest) = highest else { return Err(Fault::at(0..0, "this game has no vertices")) };
        if let Some((size, span)) = header.size
            && ![count, highest, highest.saturating_add(1)].contains(&size)
        {
            let cause = if size > highest { "; it may have been cut off" } else { "" };
            let found = format!("the file has {count} vertices, with ids up to {highest}");
            return Err(Fault::at(span, format!("the header says {size}, but {found}{cause}")));
        }
        let mut file = if self.ids.is_empty() && self.highest_successor < count {
            GameFile { game: self.game, start: None, ids: Vec::new() }
        } else {
            self.renumber(highest)?
        };
        if let Some((id, span)) = header.start {
            let unknown = || Fault::at(span, format!("the game starts at vertex {id}, which is not declared"));
            file.start = Some(file.vertex(id).ok_or_else(unknown)?);
        }
        Ok(file)
    }

    /// Numbers the vertices in the order of their ids.
    fn renumber(self, highest: u32) -> Result<GameFile, Box<Fault>> {
        let id = |index: Vertex| self.ids.get(index as usize).copied().unwrap_or(index);
        let mut declared: Vec<_> = self.game.vertices().map(|index| (id(index), index)).collect();
        declared.sort_unstable();
        if let Some(pair) = declared.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(fault_in(pair[1].1 as usize, format!("vertex {} is declared twice", pair[1].0)));
        }
        let ids: Vec<_> = declared.iter().map(|&(id, _)| id).collect();
        // Where each run of ids starts. There are about as many runs as vertices, so a look-up is a short search.
        let shift = (highest / ids.len() as u32).checked_ilog2().unwrap_or(0);
        let mut runs = Vec::new();
        ids.iter().zip(0..).for_each(|(id, vertex)| runs.resize((id >> shift) as usize + 1, vertex));
        runs.push(ids.len() as Vertex);
        let vertex_of = |id: u32| {
            let &[start, end] = runs.get((id >> shift) as usize..)?.first_chunk()?;
            Some(start + ids[start as usize..end as usize].binary_search(&id).ok()? as Vertex)
        };

        let (mut game, mut successors) = (Game::default(), Vec::new());
        for (id, index) in declared {
            for &next in self.game.successors(index) {
                let unknown =
                    || fault_in(index as usize, format!("vertex {id} moves to {next}, which is not declared"));
                successors.push(vertex_of(next).ok_or_else(unknown)?);
            }
            game.push(self.game.owner(index), self.game.priority(index), successors.drain(..));
        }
        Ok(GameFile { game, start: None, ids })
    }
}

fn fault_in(declaration: usize, message: String) -> Box<Fault> {
    Box::new(Fault { message, place: Place::Declaration(declaration) })
}
