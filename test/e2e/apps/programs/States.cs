// Checks the state of samples.STEPS through the C# wrapper. It exits with 0 if all holds.

using System;
using System.Linq;
using System.Runtime.CompilerServices;
using Lapidary.StepsModel;

static class States {
  static void Check(bool holds, [CallerLineNumber] int line = 0) {
    if (!holds) throw new Exception($"line {line}");
  }

  static bool Throws<T>(Action action) where T : Exception {
    try {
      action();
      return false;
    } catch (T) {
      return true;
    }
  }

  static float Step(Session session, float value) {
    session.Run(new Tensor<float>(new[] {value, 10 * value}, 2, 1), out Tensor<float> sum);
    return sum.Data[1];
  }

  static void Main() {
    StateInfo[] states = Session.ListStates();
    Check(states.Select(state => state.Name).SequenceEqual(new[] {"past", "count"}));
    Check(states[0].Shape.SequenceEqual(new long[] {2, -1}));
    Check(states[0].GrowingAxis == 1 && states[1].GrowingAxis == null);

    using (Session session = new Session(), other = new Session()) {
      Check(session.GetState<float>(0).Data.Length == 0);
      Check(Step(session, 1) == 10 && Step(session, 2) == 30 && session.StateLength == 2);
      Tensor<float> past = session.GetState<float>(Session.FindState("past"));
      Check(past.Data.SequenceEqual(new[] {1f, 2, 10, 20}));

      other.SetState(0, past);
      other.SetState(1, new Tensor<long>(new[] {7L}, 1));
      other.TruncateState(1);
      Check(Step(other, 4) == 50 && other.GetState<long>(1).Data.Single() == 8);

      Check(Throws<ArgumentException>(() => session.GetState<double>(0)));
      Check(Throws<LapidaryException>(() => session.SetState(0, new Tensor<float>(new float[3], 2, 2))));
      Check(Throws<LapidaryException>(() => session.GetState<float>(2)));
      session.ResetState();
      Check(Step(session, 4) == 40);
    }
  }
}
