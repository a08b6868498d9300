// Checks the C# wrapper of networks.MIXED. It exits with 0 if all holds.

using System;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Threading.Tasks;
using Lapidary.MixedModel;

static class Checks {
  static void Check(bool holds, [CallerLineNumber] int line = 0) {
    if (!holds) throw new Exception($"line {line}");
  }

  static T Throws<T>(Action action, string part, [CallerLineNumber] int line = 0) where T : Exception {
    try {
      action();
    } catch (T failure) {
      if (failure.Message.Contains(part)) return failure;
      throw;
    }
    throw new Exception($"line {line}: nothing was thrown");
  }

  static Tensor<T> Vector<T>(params T[] elements) => new Tensor<T>(elements, elements.Length);

  static void SetAll(Session session, int count) {
    session.SetInput(0, Vector(Enumerable.Repeat(6f, count).ToArray()));
    session.SetInput(Session.FindInput("X"), Vector(Enumerable.Repeat(2f, count).ToArray()));
    session.SetInput(2, Vector<string>());
    session.SetInput(3, Vector<ushort>());
  }

  static void Values(Session session) {
    session.Run(Vector(1f, 2, -3), Vector(2f, 0, 1), Vector("é\0", ""), Vector<ushort>(65535, 1),
                out Tensor<float> ratio, out Tensor<string> doubled, out Tensor<ushort> same,
                out Tensor<byte> nibbles);
    Check(ratio.Data.SequenceEqual(new[] {0.5f, float.PositiveInfinity, -3}));
    Check(doubled.Data.SequenceEqual(new[] {"é\0é\0", ""}));
    Check(same.Data.SequenceEqual(new ushort[] {65535, 1}));
    Check(nibbles.Data.SequenceEqual(new byte[] {0x21, 0x0d}) && nibbles.Shape.Single() == 3);
    Check(session.GetSequence<float>(4)[1].Data.SequenceEqual(new[] {2f, 0, 1}));
    Check(session.GetKeys<string>(5).SequenceEqual(new[] {"no", "yes"}));
    Check(session.GetOutput<float>(Session.FindOutput("named")).Data[1] == 0.75f && session.HasOutput(5));

    // The inputs must survive a collection that compacts the heap.
    SetAll(session, 5);
    session.SetInput(4, new Tensor<float>(new[] {10f}));
    GC.Collect();
    session.Run();
    Check(session.GetOutput<float>(0).Data.All(value => value == 30));
  }

  static void Metadata() {
    Check(ModelMetadata.ProducerName == "maker" && ModelMetadata.ProducerVersion == "1.2");
    Check(ModelMetadata.GraphName == "main" && ModelMetadata.Domain == "org.example");
    Check(ModelMetadata.Description == "héllo\0!" && ModelMetadata.GraphDescription == "of the graph");
    Check(ModelMetadata.Version == -(1L << 40));
    var properties = ModelMetadata.GetProperties();
    Check(properties.Count == 3 && properties["labels"] == "cat\ndog" && properties[""].Length == 0);
    Check(properties["raw\0key"] == "a\0\ufffdz");
    Check(ModelMetadata.GetRawProperties()["raw\0key"].SequenceEqual(new byte[] {97, 0, 255, 122}));
  }

  static void Failures(Session session) {
    Throws<LapidaryException>(() => session.SetInput(2, new Tensor<string>(new[] {"a"}, 2)), "1 strings");
    Check(Throws<LapidaryException>(() => new Session("speed=11"), "threads (1 to 1024)").Code == 2);
    Throws<LapidaryException>(() => new Session("threads"), "malformed");
    Throws<LapidaryException>(() => Session.FindInput("nö"), "nö");
    Throws<LapidaryException>(() => session.SetInput(0, new Tensor<float>(new float[2], 3)), "bytes");
    session.Cancel();
    Check(Throws<LapidaryException>(session.Run, "cancelled").Code == 11);
    session.Resume();
    session.Run();
    Throws<ArgumentException>(() => session.SetInput(0, Vector(1)), "float32");
    Throws<ArgumentException>(() => session.GetOutput<double>(0), "float32");
    Throws<PlatformNotSupportedException>(() => Native.Load(32, () => IntPtr.Zero), "Prefer 32-bit");
    Throws<PlatformNotSupportedException>(
        () => Native.Load(64, () => throw new BadImageFormatException()), "must be x64");
  }

  static WeakReference Abandon() {
    var session = new Session("threads=2");
    SetAll(session, 1 << 16);
    session.Run();
    return new WeakReference(session);
  }

  static void Lifetimes() {
    var session = new Session("threads=2");
    SetAll(session, 1 << 18);
    session.Run();
    Task runs = Task.Run(() => Throws<ObjectDisposedException>(() => { for (;;) session.Run(); }, ""));
    Task.Delay(50).Wait();
    Parallel.Invoke(session.Dispose, session.Dispose);
    runs.Wait();
    session.Dispose();

    WeakReference[] abandoned = Task.Run(() => Enumerable.Range(0, 20).Select(_ => Abandon()).ToArray()).Result;
    GC.Collect();
    GC.WaitForPendingFinalizers();
    Check(abandoned.Count(reference => !reference.IsAlive) > 10);
  }

  static void Main() {
    Metadata();
    using (var session = new Session()) {
      Values(session);
      Failures(session);
      Lifetimes();
      Values(new Session());
    }
  }
}
