//! Checks the Rust wrappers of the models of test_rust.py, from safe code.

use std::thread;
use std::time::Duration;

macro_rules! models {
    ($($module:ident = $name:literal),+) => {$(
        #[doc = $name]
        pub mod $module {
            include!(concat!(env!("MODELS"), "/", $name, ".rs"));
        }
    )+};
}

models!(
    mixed = "mixed",
    containers = "containers",
    dtypes = "dtypes"
);
models!(cache = "cache", spin = "spin", odd = "crate");
models!(steps = "steps");

macro_rules! assert_fails {
    ($result:expr, $kind:ident, $part:literal) => {
        let error = $result.map(drop).unwrap_err();
        assert_eq!(format!("{:?}", error.kind()), stringify!($kind), "{error}");
        assert!(error.to_string().contains($part), "{error}");
    };
}

#[test]
fn the_typed_call_gives_every_kind() -> mixed::Result<()> {
    use mixed::{Session, Tensor};
    let mut session = Session::new("threads=2")?;
    // The outputs outlive the inputs, which end with this statement.
    let outputs = session.run(
        &Tensor::new(vec![1.0, 2.0, -3.0], &[3]),
        &Tensor::new(&[2.0, 0.0, 1.0], &[3]),
        &Tensor::new(&["é\0", ""], &[2]),
        &Tensor::new(&[65535, 1], &[2]),
    )?;
    assert_eq!(outputs.out_ratio.data(), [0.5, f32::INFINITY, -3.0]);
    assert_eq!(outputs.out_doubled.data(), ["é\0é\0", ""]);
    assert_eq!(outputs.out_same.data(), [65535, 1]);
    assert_eq!(outputs.out_nibbles, Tensor::new(&[0x21, 0x0d], &[3]));
    assert_eq!(outputs.out_pieces[1].data(), [2.0, 0.0, 1.0]);
    assert_eq!(outputs.out_named.keys, ["no", "yes"]);
    let values = Tensor::new(&[0.25, 0.75], &[1, 2]);
    assert_eq!(outputs.out_named.values, values);
    assert_eq!(outputs.get::<Tensor<'_, u16>>("same")?, outputs.out_same);

    let kept = outputs.out_ratio.into_owned();
    drop(session);
    assert_eq!(kept.data()[0], 0.5);
    Ok(())
}

#[test]
fn inputs_by_name_last_for_one_run() -> mixed::Result<()> {
    use mixed::{Session, Tensor, Text};
    let mut session = Session::new("")?;
    let (six, ten) = (Tensor::new(&[6f32], &[1]), Tensor::new(&[10f32], &[]));
    let raw = Tensor::new(&[Text(b"\xff")], &[1]);
    let none = Tensor::<u16>::new(&[], &[0]);
    for (scale, expected) in [(Some(&ten), 10.0), (None, 1.0)] {
        let inputs = session.inputs().set("x", &six)?.set(1, &six)?;
        let inputs = inputs.set("texts", &raw)?.set("counts", &none)?;
        let outputs = inputs.set(&String::from("scale"), scale)?.run()?;
        assert_eq!(outputs.out_ratio.data(), [expected]);
        assert_eq!(outputs.out_doubled.data(), [Text(b"\xff\xff")]);
    }
    assert_fails!(session.inputs().run(), State, "'x' is not set");
    Ok(())
}

#[test]
fn sequences_maps_and_optionals_go_in() -> containers::Result<()> {
    use containers::{Map, Session, Tensor};
    let mut session = Session::new("")?;
    let words = [Tensor::new(&["a", "bc"], &[2]), Tensor::new(&["d"], &[])];
    let counts = Map {
        keys: vec!["c", "b"],
        values: Tensor::new(&[3.0, 2.0], &[2]),
    };
    let one = Tensor::new(&[1.0], &[1]);
    for maybe in [Some(&one), None] {
        let outputs = session.run(&words, &counts, maybe)?;
        assert_eq!(outputs.out_same[0].data(), ["a", "bc"]);
        assert_eq!(outputs.out_same[1].shape(), []);
        assert_eq!(outputs.out_vector.data(), [0.0, 2.0]);
        assert_eq!(outputs.out_named.keys, [7, 9]);
        assert_eq!(outputs.out_given.data(), [maybe.is_some()]);
        assert_eq!(outputs.out_perhaps.as_ref(), maybe);
    }
    let outputs = session.run(&[], &counts, None)?;
    assert!(outputs.out_same.is_empty());
    assert_fails!(outputs.get::<Tensor<'_, f32>>("perhaps"), State, "absent");
    Ok(())
}

#[test]
fn every_dtype_comes_back_the_same() -> dtypes::Result<()> {
    use dtypes::{Session, Tensor};
    let mut session = Session::new("")?;
    // Each input has 4 elements, which take so many of the type that holds them.
    macro_rules! round_trip {
        ($($name:literal: $type:ty = $data:expr),+ $(,)?) => {$(
            let data: &[$type] = &$data;
            let tensor = Tensor::new(data, &[4]);
            let outputs = session.inputs().set($name, &tensor)?.run()?;
            assert_eq!(outputs.get::<Tensor<'_, $type>>($name)?, tensor);
        )+};
    }
    round_trip!("DOUBLE": f64 = [0.1; 4], "COMPLEX128": f64 = [0.1; 8]);
    round_trip!("FLOAT": f32 = [0.1; 4], "COMPLEX64": f32 = [0.1; 8]);
    round_trip!("INT8": i8 = [-1; 4], "INT16": i16 = [-1; 4], "INT32": i32 = [-1; 4]);
    round_trip!("UINT8": u8 = [1; 4], "UINT16": u16 = [1; 4], "UINT32": u32 = [1; 4]);
    round_trip!("INT64": i64 = [i64::MIN; 4], "UINT64": u64 = [u64::MAX; 4]);
    round_trip!("FLOAT16": u16 = [0x3c00; 4], "BFLOAT16": u16 = [0x3f80; 4]);
    round_trip!("FLOAT8E5M2": u8 = [0x3c; 4], "BOOL": bool = [true, false, false, true]);
    round_trip!("FLOAT6E2M3": u8 = [1, 2, 3], "INT4": u8 = [0x21, 0x43], "UINT2": u8 = [0x1b]);
    Ok(())
}

#[test]
fn an_output_is_fed_back() -> cache::Result<()> {
    use cache::{Session, Tensor};
    let mut session = Session::new("")?;
    assert_fails!(session.inputs().feed_back(0, 0), State, "no value");
    session.run(&Tensor::new(&[], &[0]), &Tensor::new(&[0.0], &[1]))?;
    let all: Vec<f32> = (0..300u16).map(f32::from).collect();
    for step in 1..all.len() {
        let token = Tensor::new(&all[step..=step], &[1]);
        let inputs = session.inputs().feed_back("past", "present")?;
        let outputs = inputs.set("token", &token)?.run()?;
        assert_eq!(outputs.out_present.data(), &all[..=step]);
    }
    Ok(())
}

#[test]
fn mistakes_are_errors() -> mixed::Result<()> {
    use mixed::{Session, Tensor};
    assert_fails!(Session::new("speed=11"), Option, "threads (1 to 1024)");
    assert_fails!(Session::new("threads=1\0"), Option, "zero byte");
    let mut session = Session::new("")?;
    let x = Tensor::new(&[1f32], &[1]);
    assert_fails!(session.inputs().set("nö", &x), Argument, "'nö'");
    assert_fails!(session.inputs().set("x\0", &x), Argument, "zero byte");
    assert_fails!(session.inputs().set(1 << 32, &x), Argument, "no input");
    assert_fails!(session.inputs().set("counts", &x), Tensor, "Uint16");
    let list = [x.clone()];
    assert_fails!(session.inputs().set(0, &list[..]), Argument, "a Tensor");
    let short = Tensor::new(&[1f32], &[2]);
    assert_fails!(session.inputs().set(0, &short), Tensor, "has 4 bytes");
    let huge = Tensor::new(&[1f32], &[usize::MAX]);
    assert_fails!(session.inputs().set(0, &huge), Tensor, "actual size");
    let half = Tensor::new(vec![String::from("a")], &[2]);
    assert_fails!(session.inputs().set(2, &half), Tensor, "1 strings");

    let outputs = session.run(&x, &x, &Tensor::new(&[], &[0]), &Tensor::new(&[], &[0]))?;
    assert_fails!(outputs.get::<Tensor<'_, f64>>(0), Tensor, "f64 does not");
    assert_fails!(outputs.get::<Tensor<'_, f32>>(4), Argument, "a sequence");
    assert_fails!(outputs.get::<Tensor<'_, f32>>(6), Argument, "no output 6");
    assert_fails!(session.inputs().feed_back(0, "same"), Tensor, "uint16[0]");
    Ok(())
}

#[test]
fn another_thread_cancels_a_run() -> spin::Result<()> {
    use spin::{Session, Tensor};
    let steps = |count| Tensor::new(vec![count], &[]);
    let x = Tensor::new(&[1.0], &[1]);
    let mut session = Session::new("")?;
    let canceller = session.canceller();
    thread::scope(|scope| {
        let run = scope.spawn(|| session.run(&steps(1 << 47), &x));
        thread::sleep(Duration::from_millis(20));
        canceller.cancel();
        assert_fails!(run.join().unwrap(), Cancelled, "cancelled");
    });
    canceller.resume();
    assert_eq!(session.run(&steps(3), &x)?.out_y.data(), [-1.0]);
    thread::spawn(move || drop(session));
    canceller.cancel();
    Ok(())
}

#[test]
fn the_model_describes_itself() {
    use mixed::{Dimension, Dtype, Kind, Text};
    let metadata = mixed::metadata();
    assert_eq!(metadata.producer_name, "maker");
    assert_eq!(metadata.producer_version, "1.2");
    assert_eq!(metadata.graph_name, "main");
    assert_eq!(metadata.domain, "org.example");
    assert_eq!(metadata.description.to_str(), Ok("héllo\0!"));
    assert_eq!(metadata.graph_description, "of the graph");
    assert_eq!(metadata.version, Some(-1 << 40));
    assert_eq!(metadata.properties.len(), 3);
    assert_eq!(metadata.get("labels"), Some(Text(b"cat\ndog")));
    assert_eq!(metadata.get("raw\0key"), Some(Text(b"a\0\xffz")));
    assert_eq!(metadata.get("raw"), None);
    assert_eq!(cache::metadata().version, None);

    let (inputs, outputs) = (mixed::inputs(), mixed::outputs());
    assert_eq!(inputs[0].shape, Some(vec![Dimension::Dynamic(Text(b"n"))]));
    assert!(inputs[4].name == "scale" && inputs[4].has_default && !inputs[3].has_default);
    assert_eq!(
        (outputs[4].kind, &outputs[4].shape),
        (Kind::Sequence, &None)
    );
    assert_eq!(outputs[5].key_dtype, Some(Dtype::String));
    assert_eq!(outputs[5].shape.as_ref().unwrap()[1], Dimension::Fixed(2));
    assert!(containers::inputs()[2].is_optional);
}

#[test]
fn names_stay_text() -> odd::Result<()> {
    use odd::{Session, Tensor};
    let (ports, mut session) = (odd::inputs(), Session::new("")?);
    let value = |number: u8| Tensor::new(vec![f32::from(number)], &[1]);
    let values: Vec<_> = (0..).map(value).take(ports.len()).collect();
    let mut inputs = session.inputs();
    for (port, value) in ports.iter().zip(&values) {
        inputs = inputs.set(port.name.to_str().unwrap(), value)?;
    }
    let outputs = inputs.run()?;
    assert_eq!(outputs.out_x, values[0]);
    assert_eq!(outputs.out_class, values[5]);
    assert_eq!(outputs.out_a_b_2, values[7]);
    Ok(())
}

#[test]
fn a_session_keeps_its_state() -> steps::Result<()> {
    use steps::{Dtype, Session, Tensor};
    fn step(session: &mut Session, value: f32) -> steps::Result<f32> {
        let outputs = session.run(&Tensor::new(&[value, 10.0 * value], &[2, 1]))?;
        Ok(outputs.out_sum.data()[1])
    }
    let [past, count] = steps::states().try_into().unwrap();
    assert!(past.name == "past" && past.shape == [Some(2), None]);
    assert_eq!((past.growing_axis, count.growing_axis), (Some(1), None));
    assert_eq!(count.dtype, Dtype::Int64);

    let (mut session, mut other) = (Session::new("")?, Session::new("")?);
    assert_eq!(session.state::<f32>(0)?.shape(), [2, 0]);
    step(&mut session, 1.0)?;
    assert_eq!(step(&mut session, 2.0)?, 30.0);
    assert_eq!(session.state_length(), 2);
    let past = session.state::<f32>("past")?;
    assert_eq!(past, Tensor::new(&[1.0, 2.0, 10.0, 20.0], &[2, 2]));

    other.set_state("past", &past)?;
    other.set_state(1, &Tensor::new(&[7i64], &[1]))?;
    other.truncate_state(usize::MAX)?;
    other.truncate_state(1)?;
    assert_eq!(step(&mut other, 4.0)?, 50.0);
    assert_eq!(other.state::<i64>("count")?.data(), [8]);

    assert_fails!(session.state::<f64>("past"), Tensor, "state 'past'");
    assert_fails!(session.state::<f32>("present"), Argument, "'present'");
    let short = Tensor::new(&[1f32], &[2, 2]);
    assert_fails!(session.set_state(0, &short), Tensor, "bytes");
    session.reset_state()?;
    assert_eq!(step(&mut session, 4.0)?, 40.0);
    Ok(())
}
