// Checks the Pascal wrapper of networks.MIXED. It exits with 0 if all holds.

program checks;

{$MODE DELPHI}{$ASSERTIONS ON}

uses Math, SysUtils, mixed_model;

var
  Session: TSession;
  X, Y, Ratio: TSingleTensor;
  Texts, Doubled: TUTF8StringTensor;
  Counts, Same: TUInt16Tensor;
  Nibbles: TUInt8Tensor;
  Mask: TFPUExceptionMask;
  Count: Int64;
  I: Integer;

function FailureOf(const Options: UTF8String): string;
begin
  Result := '';
  try
    TSession.Create(Options).Free;
  except
    on Failure: ELapidaryError do
      Result := IntToStr(Failure.Code) + ' ' + Failure.Message;
  end;
end;

procedure CheckMetadata;
var
  Metadata: TModelMetadata;
  Value: UTF8String;
begin
  Metadata := TSession.Metadata;
  Assert((Metadata.ProducerName = 'maker') and (Metadata.ProducerVersion = '1.2'));
  Assert((Metadata.GraphName = 'main') and (Metadata.Domain = 'org.example'));
  Assert((Length(Metadata.Description) = 8) and (Metadata.GraphDescription = 'of the graph'));
  Assert((Metadata.Version = -(Int64(1) shl 40)) and (Length(Metadata.Properties) = 3));
  Assert(Metadata.TryGet('labels', Value) and (Value = 'cat'#10'dog'));
  Assert(Metadata.TryGet('raw'#0'key', Value) and (Length(Value) = 4) and (Ord(Value[3]) = 255));
  Assert(not Metadata.TryGet('raw', Value));
end;

begin
  CheckMetadata;
  SetExceptionMask([exPrecision]);
  Mask := GetExceptionMask;
  Session := TSession.Create('threads=2');

  // Enough for the workers, with a division by zero, a NaN and an overflow.
  X.Shape := [200001];
  Y.Shape := X.Shape;
  SetLength(X.Data, X.Shape[0]);
  SetLength(Y.Data, X.Shape[0]);
  X.Data[0] := 1;
  X.Data[1] := 2;
  Y.Data[1] := 4;
  X.Data[2] := 1e30;
  Y.Data[2] := 1e-30;
  Texts.Shape := [2];
  Texts.Data := ['a'#0, ''];
  Counts.Shape := [0];
  Session.Cancel;
  try
    Session.Run(X, Y, Texts, Counts, Ratio, Doubled, Same, Nibbles);
    Assert(False);
  except
    on Failure: ELapidaryError do
      Assert(Failure.Code = 11);
  end;
  Session.Resume;
  for I := 1 to 3 do
    Session.Run(X, Y, Texts, Counts, Ratio, Doubled, Same, Nibbles);

  Assert(GetExceptionMask = Mask);
  Assert(IsInfinite(Ratio.Data[0]) and (Ratio.Data[1] = 0.5) and IsInfinite(Ratio.Data[2]));
  Assert(IsNan(Ratio.Data[200000]) and (Ratio.Shape[0] = 200001));
  Assert((Doubled.Data[0] = 'a'#0'a'#0) and (Doubled.Data[1] = '') and (Length(Same.Data) = 0));
  Assert((Length(Nibbles.Data) = 100001) and (Nibbles.Data[0] = $21));
  LapidaryCheck(lapidary_get_sequence_length(Session.Handle, TSession.FindOutput('pieces'), Count));
  Assert((Count = 2) and (TSession.FindInput('X') = 1));
  Texts.Shape := [4];
  try
    Session.SetStringInput(2, Texts);
    Assert(False);
  except
    on Failure: ELapidaryError do
      Assert((Failure.Code = 3) and (Pos('has 2 strings', Failure.Message) > 0));
  end;
  Session.Free;

  Assert(Pos('2 unknown option', FailureOf('speed=11')) = 1);
  Assert(Pos('threads (1 to 1024)', FailureOf('threads')) > 0);
end.
