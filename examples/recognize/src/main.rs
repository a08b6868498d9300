//! recognize DRAWING: reads the digit that a text file draws with `#`, in 8 lines of 8.

use std::error::Error;
use std::{env, fs};

mod digits {
    include!(concat!(env!("OUT_DIR"), "/digits.rs"));
}

use digits::{Session, Tensor};

const SIDE: usize = 8;

fn main() -> Result<(), Box<dyn Error>> {
    let path = env::args_os().nth(1).ok_or("usage: recognize DRAWING")?;
    let pixels: Vec<f32> = fs::read_to_string(path)?
        .lines()
        .flat_map(str::chars)
        .map(|mark| f32::from(mark == '#'))
        .collect();

    let mut session = Session::new("threads=1")?;
    let outputs = session.run(&Tensor::new(&pixels, &[1, 1, SIDE, SIDE]))?;

    let ranked = outputs.out_probabilities.data().iter().enumerate();
    if let Some((digit, probability)) = ranked.max_by(|a, b| a.1.total_cmp(b.1)) {
        println!("{digit} ({:.0}%)", 100.0 * probability);
    }
    Ok(())
}
