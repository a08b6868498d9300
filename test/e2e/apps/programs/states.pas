// Checks the state of samples.STEPS through the Pascal wrapper. It exits with 0 if all holds.

program states;

{$MODE DELPHI}{$ASSERTIONS ON}{$POINTERMATH ON}

uses SysUtils, steps_model;

function Step(Session: TSession; Value: Single): Single;
var
  Token, Sum: TSingleTensor;
begin
  Sum := Default(TSingleTensor);
  Token.Shape := [2, 1];
  Token.Data := [Value, 10 * Value];
  Session.Run(Token, Sum);
  Result := Sum.Data[1];
end;

var
  Session, Other: TSession;
  Infos: TArray<TStateInfo>;
  Shape: TTensorShape;
  Past: PSingle;
  Count: Int64;

begin
  Infos := TSession.States;
  Assert((Length(Infos) = 2) and (Infos[0].Name = 'past') and (Infos[0].Shape[1] = -1));
  Assert((Infos[0].GrowingAxis = 1) and (Infos[1].GrowingAxis = -1) and (Infos[1].DType = 7));

  Session := TSession.Create;
  Other := TSession.Create;
  Assert((Step(Session, 1) = 10) and (Step(Session, 2) = 30) and (Session.StateLength = 2));
  Shape := nil;
  Past := Session.GetState(TSession.FindState('past'), Shape);
  Assert((Shape[1] = 2) and (Past[1] = 2) and (Past[2] = 10));

  Other.SetState(0, Infos[0].DType, Shape, Past, 4 * SizeOf(Single));
  Count := 7;
  Other.SetState(1, Infos[1].DType, [1], @Count, SizeOf(Count));
  Other.TruncateState(1);
  Assert((Step(Other, 4) = 50) and (PInt64(Other.GetState(1, Shape))^ = 8));

  Session.ResetState;
  Assert(Step(Session, 4) = 40);
  try
    Session.TruncateState(-1);
    Assert(False);
  except
    on Failure: ELapidaryError do
      Assert(Failure.Code = 1);
  end;
  Other.Free;
  Session.Free;
end.
