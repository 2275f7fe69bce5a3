//! Hash maps, threads, and a panic that crosses frames and runs their destructors.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

static DROPPED: AtomicU32 = AtomicU32::new(0);

struct Guard(u32);

impl Drop for Guard {
    fn drop(&mut self) {
        DROPPED.fetch_add(self.0, Ordering::SeqCst);
    }
}

fn descend(level: u32, table: &[u64]) -> u64 {
    let _guard = Guard(1 << level);
    if level == 0 { table[table.len() + level as usize] } else { descend(level - 1, table) + 1 }
}

fn main() {
    let sums = Arc::new(Mutex::new(HashMap::<String, u128>::new()));
    let workers: Vec<_> = (0..4u128)
        .map(|worker| {
            let sums = Arc::clone(&sums);
            std::thread::spawn(move || {
                for number in worker * 250..(worker + 1) * 250 {
                    *sums.lock().unwrap().entry(format!("k{}", number % 100)).or_default() += number << 64;
                }
            })
        })
        .collect();
    workers.into_iter().for_each(|worker| worker.join().unwrap());
    let sums = sums.lock().unwrap();
    println!("{} keys, k7 {}, mean {:.1}", sums.len(), sums["k7"] >> 64, sums.values().sum::<u128>() as f64 / 2f64.powi(64) / 1e3);

    std::panic::set_hook(Box::new(|_| {}));
    let panic = std::panic::catch_unwind(|| descend(3, std::hint::black_box(&[1, 2]))).unwrap_err();
    println!("{}; dropped {}", panic.downcast_ref::<String>().unwrap(), DROPPED.load(Ordering::SeqCst));
}
