//! Bytes in which a long stretch of zeros takes no memory.

use object::write::WritableBuffer;

/// A shorter stretch is stored. A hole in a file saves only whole pages, and costs a system call.
const SHORTEST_HOLE: u64 = 1 << 16;

/// The contents of a file or a section: runs of bytes, with zeros between and after them.
#[derive(Clone, Debug, Default)]
pub struct Sparse {
    /// With their offsets, ascending and disjoint.
    runs: Vec<(u64, Vec<u8>)>,
    size: u64,
}

impl Sparse {
    /// The number of bytes, zeros included.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// The offset and the bytes of each run, ascending.
    pub fn runs(&self) -> impl Iterator<Item = (u64, &[u8])> {
        self.runs.iter().map(|(offset, bytes)| (*offset, &bytes[..]))
    }

    /// Every byte, zeros included.
    pub fn into_bytes(mut self) -> Vec<u8> {
        if let [(0, whole)] = &mut self.runs[..]
            && whole.len() as u64 == self.size
        {
            return std::mem::take(whole);
        }
        let mut all = vec![0; self.size as usize];
        self.runs().for_each(|(offset, bytes)| all[offset as usize..][..bytes.len()].copy_from_slice(bytes));
        all
    }

    /// Adds zeros up to `size`.
    pub(crate) fn grow(&mut self, size: u64) {
        self.size = self.size.max(size);
    }

    /// Writes anywhere, and grows if it has to. That is quickest in ascending order.
    pub(crate) fn put(&mut self, mut offset: u64, mut bytes: &[u8]) {
        self.grow(offset + bytes.len() as u64);
        while !bytes.is_empty() {
            let mut after = self.runs.partition_point(|&(start, _)| start <= offset);
            let room = self.runs.get(after).map_or(u64::MAX, |&(next, _)| next - offset);
            if self.runs[..after].last().is_none_or(|(start, run)| start + run.len() as u64 + SHORTEST_HOLE <= offset) {
                self.runs.insert(after, (offset, Vec::new()));
                after += 1;
            }
            let (start, run) = &mut self.runs[after - 1];
            let (within, (now, later)) =
                ((offset - *start) as usize, bytes.split_at(room.min(bytes.len() as u64) as usize));
            run.resize(run.len().max(within), 0);
            let (over, beyond) = now.split_at(now.len().min(run.len() - within));
            run[within..][..over.len()].copy_from_slice(over);
            run.extend_from_slice(beyond);
            (offset, bytes) = (offset + now.len() as u64, later);
        }
    }
}

impl From<Vec<u8>> for Sparse {
    fn from(bytes: Vec<u8>) -> Sparse {
        Sparse { size: bytes.len() as u64, runs: vec![(0, bytes)] }
    }
}

/// Lets `object` write at the end.
#[derive(Default)]
pub(crate) struct Appender(pub Sparse);

impl WritableBuffer for Appender {
    fn reserve(&mut self, _: u64) -> Result<(), ()> {
        Ok(())
    }

    fn write_bytes(&mut self, bytes: &[u8]) {
        let Sparse { runs, size } = &mut self.0;
        match runs.last_mut() {
            Some((start, run)) if *start + run.len() as u64 == *size => {
                run.extend_from_slice(bytes);
                *size += bytes.len() as u64;
            }
            _ => self.0.put(self.0.size, bytes),
        }
    }

    fn write_zeros(&mut self, count: u64) {
        self.0.size += count;
    }
}

#[test]
fn writes_in_any_order_read_back() {
    let (mut sparse, mut dense) = (Sparse::default(), vec![0; 8 * SHORTEST_HOLE as usize]);
    sparse.grow(dense.len() as u64);
    let hole = SHORTEST_HOLE as usize;
    for (byte, (offset, length)) in
        (1..).zip([(5 * hole, 9), (3, 4), (3 * hole, 8), (3 * hole - 2, 12), (9, 1), (2, 3)])
    {
        sparse.put(offset as u64, &vec![byte; length]);
        dense[offset..][..length].fill(byte);
    }
    assert!(sparse.runs().map(|(_, bytes)| bytes.len()).sum::<usize>() < 100);
    assert!(sparse.into_bytes() == dense);
}
