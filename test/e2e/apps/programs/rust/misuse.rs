//! What the C API forbids must not compile. Each line that fails names its error.

mod cache {
    include!(concat!(env!("MODELS"), "/cache.rs"));
}

use cache::{Result, Session, Tensor};
use std::thread;

fn an_input_is_freed_before_the_run(session: &mut Session) -> Result<()> {
    let data = vec![1f32];
    let token = Tensor::new(&data, &[1]);
    let inputs = session.inputs().set(1, &token)?;
    drop(data); // E0505
    inputs.run().map(drop)
}

fn an_input_is_changed_before_the_run(session: &mut Session) -> Result<()> {
    let mut token = Tensor::new(vec![1f32], &[1]);
    let inputs = session.inputs().set(1, &token)?;
    token = Tensor::new(vec![2f32], &[1]); // E0506
    inputs.run().map(drop)
}

fn an_output_outlasts_the_next_run(session: &mut Session, x: &Tensor<f32>) -> Result<f32> {
    let first = session.run(x, x)?.out_present;
    session.run(x, x)?; // E0499
    Ok(first.data()[0])
}

fn an_output_outlasts_the_session(mut session: Session, x: &Tensor<f32>) -> Result<f32> {
    let first: Tensor<f32> = session.run(x, x)?.get(0)?;
    drop(session); // E0505
    Ok(first.data()[0])
}

fn a_state_outlasts_the_next_copy(session: &mut Session) -> Result<f32> {
    let first = session.state::<f32>(0)?;
    session.state::<f32>(0)?; // E0499
    Ok(first.data()[0])
}

fn two_threads_run_one_session(session: &mut Session, x: &Tensor<f32>) {
    thread::scope(|scope| {
        scope.spawn(|| session.run(x, x).is_ok());
        scope.spawn(|| session.run(x, x).is_ok()); // E0499
    });
}

fn two_threads_ask_one_session_for_outputs(outputs: &cache::Outputs) {
    thread::scope(|scope| {
        scope.spawn(|| outputs.get::<Tensor<f32>>(0).is_ok()); // E0277
    });
}

fn a_session_is_shared_behind_its_back(session: &Session) {
    let _ = session.0.clone(); // E0616
}

#[derive(Clone)]
struct Pointer(&'static u8);

impl cache::Element for Pointer /* E0200 */ {
    const DTYPES: &[cache::Dtype] = &[cache::Dtype::Int64];
}
