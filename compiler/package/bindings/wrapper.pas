// The model %%NAME%%, for Free Pascal and Delphi. Lapidary generated this file.
// It needs %%NAME%%.dll or lib%%NAME%%.so. The program's floating-point
// exceptions may stay unmasked.
//
//   %%PORTS%%

unit %%NAME%%_model;

{$IFDEF FPC}
  {$MODE DELPHI}
  {$IFDEF UNIX}{$LINKLIB c}{$ENDIF}
{$ENDIF}
{$POINTERMATH ON}

interface

uses SysUtils;

{$IF SizeOf(Pointer) <> 8}
  {$MESSAGE FATAL 'The model is %%PROCESSOR%% code: build for a 64-bit target.'}
{$IFEND}

const
{$IFDEF MSWINDOWS}
  LapidaryLibrary = '%%NAME%%.dll';
{$ELSE}
  LapidaryLibrary = 'lib%%NAME%%.so';
{$ENDIF}

type
  ELapidaryError = class(Exception)
  public
    // One of the LAPIDARY_ERROR_ codes of lapidary.h.
    Code: Int32;
  end;

  TTensorShape = TArray<Int64>;

  // Elements in row-major order. A bool is a UInt8; a float of 16 or 8 bits is
  // its bits; a complex number is two elements; those of 6, 4 and 2 bits are packed.
%%TENSORS%%
  TMetadataProperty = record Key, Value: UTF8String; end;

  // What the model says of itself. A text holds the model's bytes, whatever they are.
  TModelMetadata = record
    ProducerName, ProducerVersion, GraphName, Domain: UTF8String;
    // ONNX's doc_string, of the model and of its graph.
    Description, GraphDescription: UTF8String;
    // High(Int64) if the model states none.
    Version: Int64;
    // ONNX's metadata_props.
    Properties: TArray<TMetadataProperty>;
    function TryGet(const Key: UTF8String; out Value: UTF8String): Boolean;
  end;

  // What a session keeps from run to run, by --state.
  TStateInfo = record
    // That of the input which it feeds.
    Name: UTF8String;
    DType: Int32;
    // A dynamic size is -1.
    Shape: TTensorShape;
    // -1 if its size stays the same.
    GrowingAxis: Int32;
  end;

  // Runs the model, for one thread at a time.
  TSession = class
  private
    FHandle: Pointer;
  public
    // Takes options such as 'threads=2' or 'device=0;memory_limit=2G'.
    constructor Create(const Options: UTF8String = '');
    destructor Destroy; override;
    class function FindInput(const Name: UTF8String): Int32;
    class function FindOutput(const Name: UTF8String): Int32;
    class function FindState(const Name: UTF8String): Int32;
    class function States: TArray<TStateInfo>;
    class function Metadata: TModelMetadata;

%%DECLARE_RUN%%    // Runs on the inputs that are set.
    procedure Run; overload;
    // From any thread: makes runs raise, the one in progress too, until Resume.
    procedure Cancel;
    procedure Resume;

    // Data is borrowed, and each run reads it. DType is ONNX's code.
    procedure SetInput(Index, DType: Int32; const Shape: array of Int64; Data: Pointer;
      Bytes: Int64);
    procedure SetStringInput(Index: Int32; const Tensor: TUTF8StringTensor);
    procedure ResetInput(Index: Int32);
    // The elements are valid until the next run returns.
    function GetOutput(Index: Int32; var Shape: TTensorShape): Pointer;
    function GetStringOutput(Index: Int32): TUTF8StringTensor;

    // Makes every state what it is in a new session.
    procedure ResetState;
    // Drops what lies past Count from each state that grows.
    procedure TruncateState(Count: Int64);
    // That of the longest state that grows.
    function StateLength: Int64;
    // A copy of the elements, which is valid until this is next called for the same state.
    function GetState(Index: Int32; var Shape: TTensorShape): Pointer;
    // Data is copied.
    procedure SetState(Index, DType: Int32; const Shape: array of Int64; Data: Pointer;
      Bytes: Int64);

    // For the functions below.
    property Handle: Pointer read FHandle;
  protected
    procedure CopyOutput(Index: Int32; Destination: Pointer; Bytes: Int64);
    class function ByteCount(const Shape: TTensorShape; Bits: Int32): Int64;
  end;

// Raises ELapidaryError unless Status is 0.
procedure LapidaryCheck(Status: Int32);

// Sequences, maps and optionals, as lapidary.h describes them.
function lapidary_start_sequence(Session: Pointer; Index: Int32): Int32; cdecl;
  external LapidaryLibrary;
function lapidary_append_to_sequence(Session: Pointer; Index, DType: Int32; Shape: Pointer;
  Rank: Int32; Data: Pointer; Bytes: Int64): Int32; cdecl; external LapidaryLibrary;
function lapidary_get_sequence_length(Session: Pointer; Index: Int32; out Count: Int64): Int32;
  cdecl; external LapidaryLibrary;
function lapidary_get_sequence_tensor(Session: Pointer; Index: Int32; Position: Int64;
  out Shape: Pointer; out Rank: Int32; out Data: Pointer): Int32; cdecl; external LapidaryLibrary;
function lapidary_set_input_keys(Session: Pointer; Index, DType: Int32; Count: Int64;
  Keys: Pointer; Bytes: Int64): Int32; cdecl; external LapidaryLibrary;
function lapidary_get_output_keys(Session: Pointer; Index: Int32; out Count: Int64;
  out Keys: Pointer): Int32; cdecl; external LapidaryLibrary;
function lapidary_output_present(Session: Pointer; Index: Int32; out IsPresent: Int32): Int32;
  cdecl; external LapidaryLibrary;

implementation

type
  PSizes = ^Int64;
  PTexts = ^PAnsiChar;

function Model: Pointer; cdecl; external LapidaryLibrary name '%%NAME%%_model';
function lapidary_last_error: PAnsiChar; cdecl; external LapidaryLibrary;
function lapidary_find_input(Model: Pointer; Name: PAnsiChar; out Index: Int32): Int32; cdecl;
  external LapidaryLibrary;
function lapidary_find_output(Model: Pointer; Name: PAnsiChar; out Index: Int32): Int32; cdecl;
  external LapidaryLibrary;
function lapidary_get_model_text(Model: Pointer; Field: Int32; out Text: PAnsiChar;
  out Count: Int64): Int32; cdecl; external LapidaryLibrary;
function lapidary_get_model_version(Model: Pointer; out Version: Int64): Int32; cdecl;
  external LapidaryLibrary;
function lapidary_metadata_count(Model: Pointer): Int32; cdecl; external LapidaryLibrary;
function lapidary_get_metadata(Model: Pointer; Index: Int32; out Key: PAnsiChar;
  out KeyCount: Int64; out Value: PAnsiChar; out ValueCount: Int64): Int32; cdecl;
  external LapidaryLibrary;
function lapidary_session_create(Model: Pointer; Options: PAnsiChar; out Session: Pointer): Int32;
  cdecl; external LapidaryLibrary;
procedure lapidary_session_destroy(Session: Pointer); cdecl; external LapidaryLibrary;
function lapidary_set_input(Session: Pointer; Index, DType: Int32; Shape: Pointer; Rank: Int32;
  Data: Pointer; Bytes: Int64): Int32; cdecl; external LapidaryLibrary;
function lapidary_reset_input(Session: Pointer; Index: Int32): Int32; cdecl;
  external LapidaryLibrary;
function lapidary_run(Session: Pointer): Int32; cdecl; external LapidaryLibrary;
function lapidary_cancel(Session: Pointer): Int32; cdecl; external LapidaryLibrary;
function lapidary_resume(Session: Pointer): Int32; cdecl; external LapidaryLibrary;
function lapidary_get_output(Session: Pointer; Index: Int32; out Shape: PSizes; out Rank: Int32;
  out Data: Pointer): Int32; cdecl; external LapidaryLibrary;
function lapidary_get_string_output(Session: Pointer; Index: Int32; Shape, Rank: Pointer;
  out Texts: PTexts; out Lengths: PSizes): Int32; cdecl; external LapidaryLibrary;
function lapidary_state_count(Model: Pointer): Int32; cdecl; external LapidaryLibrary;
function lapidary_state_info(Model: Pointer; Index: Int32; out Name: PAnsiChar; out DType: Int32;
  out Shape: PSizes; out Rank, GrowingAxis: Int32): Int32; cdecl; external LapidaryLibrary;
function lapidary_find_state(Model: Pointer; Name: PAnsiChar; out Index: Int32): Int32; cdecl;
  external LapidaryLibrary;
function lapidary_reset_state(Session: Pointer): Int32; cdecl; external LapidaryLibrary;
function lapidary_truncate_state(Session: Pointer; Count: Int64): Int32; cdecl;
  external LapidaryLibrary;
function lapidary_get_state_length(Session: Pointer; out Count: Int64): Int32; cdecl;
  external LapidaryLibrary;
function lapidary_get_state(Session: Pointer; Index: Int32; out Shape: PSizes; out Rank: Int32;
  out Data: Pointer): Int32; cdecl; external LapidaryLibrary;
function lapidary_set_state(Session: Pointer; Index, DType: Int32; Shape: Pointer; Rank: Int32;
  Data: Pointer; Bytes: Int64): Int32; cdecl; external LapidaryLibrary;

function ToShape(Sizes: PSizes; Rank: Int32): TTensorShape;
begin
  Result := nil;
  SetLength(Result, Rank);
  Move(Sizes^, Pointer(Result)^, Rank * SizeOf(Int64));
end;

function AddressOf(const Shape: array of Int64): Pointer;
begin
  Result := nil;
  if Length(Shape) > 0 then
    Result := @Shape[0];
end;

// Takes the bytes as they are, whatever the system's code page.
function ToUtf8(Text: PAnsiChar; Count: Int64): UTF8String;
begin
  Result := '';
  SetLength(Result, Count);
  Move(Text^, Pointer(Result)^, Count);
end;

procedure RaiseError(Code: Int32; const Text: string);
var
  Failure: ELapidaryError;
begin
  Failure := ELapidaryError.Create(Text);
  Failure.Code := Code;
  raise Failure;
end;

procedure LapidaryCheck(Status: Int32);
var
  Text: PAnsiChar;
begin
  if Status = 0 then
    Exit;
  Text := lapidary_last_error;
  RaiseError(Status, string(ToUtf8(Text, Length(Text))));
end;

function TModelMetadata.TryGet(const Key: UTF8String; out Value: UTF8String): Boolean;
var
  Item: TMetadataProperty;
begin
  for Item in Properties do
    if Item.Key = Key then
    begin
      Value := Item.Value;
      Exit(True);
    end;
  Value := '';
  Result := False;
end;

function ModelText(Field: Int32): UTF8String;
var
  Text: PAnsiChar;
  Count: Int64;
begin
  LapidaryCheck(lapidary_get_model_text(Model, Field, Text, Count));
  Result := ToUtf8(Text, Count);
end;

class function TSession.Metadata: TModelMetadata;
var
  Key, Value: PAnsiChar;
  KeyCount, ValueCount: Int64;
  I: Int32;
begin
  Result := Default(TModelMetadata);
  Result.ProducerName := ModelText(1);
  Result.ProducerVersion := ModelText(2);
  Result.GraphName := ModelText(3);
  Result.Domain := ModelText(4);
  Result.Description := ModelText(5);
  Result.GraphDescription := ModelText(6);
  LapidaryCheck(lapidary_get_model_version(Model, Result.Version));
  SetLength(Result.Properties, lapidary_metadata_count(Model));
  for I := 0 to High(Result.Properties) do
  begin
    LapidaryCheck(lapidary_get_metadata(Model, I, Key, KeyCount, Value, ValueCount));
    Result.Properties[I].Key := ToUtf8(Key, KeyCount);
    Result.Properties[I].Value := ToUtf8(Value, ValueCount);
  end;
end;

constructor TSession.Create(const Options: UTF8String);
begin
  inherited Create;
  LapidaryCheck(lapidary_session_create(Model, PAnsiChar(Options), FHandle));
end;

destructor TSession.Destroy;
begin
  lapidary_session_destroy(FHandle);
  inherited;
end;

class function TSession.FindInput(const Name: UTF8String): Int32;
begin
  LapidaryCheck(lapidary_find_input(Model, PAnsiChar(Name), Result));
end;

class function TSession.FindOutput(const Name: UTF8String): Int32;
begin
  LapidaryCheck(lapidary_find_output(Model, PAnsiChar(Name), Result));
end;

class function TSession.FindState(const Name: UTF8String): Int32;
begin
  LapidaryCheck(lapidary_find_state(Model, PAnsiChar(Name), Result));
end;

class function TSession.States: TArray<TStateInfo>;
var
  Name: PAnsiChar;
  Sizes: PSizes;
  I, Rank: Int32;
begin
  Result := nil;
  SetLength(Result, lapidary_state_count(Model));
  for I := 0 to High(Result) do
  begin
    LapidaryCheck(
      lapidary_state_info(Model, I, Name, Result[I].DType, Sizes, Rank, Result[I].GrowingAxis));
    Result[I].Name := ToUtf8(Name, Length(Name));
    Result[I].Shape := ToShape(Sizes, Rank);
  end;
end;

%%DEFINE_RUN%%procedure TSession.Run;
begin
  LapidaryCheck(lapidary_run(FHandle));
end;

procedure TSession.Cancel;
begin
  LapidaryCheck(lapidary_cancel(FHandle));
end;

procedure TSession.Resume;
begin
  LapidaryCheck(lapidary_resume(FHandle));
end;

procedure TSession.SetInput(Index, DType: Int32; const Shape: array of Int64; Data: Pointer;
  Bytes: Int64);
begin
  LapidaryCheck(
    lapidary_set_input(FHandle, Index, DType, AddressOf(Shape), Length(Shape), Data, Bytes));
end;

procedure TSession.SetStringInput(Index: Int32; const Tensor: TUTF8StringTensor);
const
  StringType = 8;
  TensorError = 3;
var
  Words: TTensorShape;
  I, Count: NativeInt;
begin
  Count := Length(Tensor.Data);
  // Given half the strings, the library would take their lengths for the other pointers.
  if Count <> ByteCount(Tensor.Shape, 8) then
    RaiseError(TensorError, Format('input %d has %d strings, but its shape counts %d',
      [Index, Count, ByteCount(Tensor.Shape, 8)]));
  Words := nil;
  SetLength(Words, 2 * Count);
  for I := 0 to Count - 1 do
  begin
    PTexts(Pointer(Words))[I] := PAnsiChar(Tensor.Data[I]);
    Words[Count + I] := Length(Tensor.Data[I]);
  end;
  SetInput(Index, StringType, Tensor.Shape, Pointer(Words), Length(Words) * SizeOf(Int64));
end;

procedure TSession.ResetInput(Index: Int32);
begin
  LapidaryCheck(lapidary_reset_input(FHandle, Index));
end;

function TSession.GetOutput(Index: Int32; var Shape: TTensorShape): Pointer;
var
  Sizes: PSizes;
  Rank: Int32;
begin
  LapidaryCheck(lapidary_get_output(FHandle, Index, Sizes, Rank, Result));
  Shape := ToShape(Sizes, Rank);
end;

function TSession.GetStringOutput(Index: Int32): TUTF8StringTensor;
var
  Texts: PTexts;
  Lengths: PSizes;
  I: NativeInt;
begin
  LapidaryCheck(lapidary_get_string_output(FHandle, Index, nil, nil, Texts, Lengths));
  Result := Default(TUTF8StringTensor);
  GetOutput(Index, Result.Shape);
  SetLength(Result.Data, ByteCount(Result.Shape, 8));
  for I := 0 to High(Result.Data) do
    Result.Data[I] := ToUtf8(Texts[I], Lengths[I]);
end;

procedure TSession.ResetState;
begin
  LapidaryCheck(lapidary_reset_state(FHandle));
end;

procedure TSession.TruncateState(Count: Int64);
begin
  LapidaryCheck(lapidary_truncate_state(FHandle, Count));
end;

function TSession.StateLength: Int64;
begin
  LapidaryCheck(lapidary_get_state_length(FHandle, Result));
end;

function TSession.GetState(Index: Int32; var Shape: TTensorShape): Pointer;
var
  Sizes: PSizes;
  Rank: Int32;
begin
  LapidaryCheck(lapidary_get_state(FHandle, Index, Sizes, Rank, Result));
  Shape := ToShape(Sizes, Rank);
end;

procedure TSession.SetState(Index, DType: Int32; const Shape: array of Int64; Data: Pointer;
  Bytes: Int64);
begin
  LapidaryCheck(
    lapidary_set_state(FHandle, Index, DType, AddressOf(Shape), Length(Shape), Data, Bytes));
end;

procedure TSession.CopyOutput(Index: Int32; Destination: Pointer; Bytes: Int64);
var
  Shape: TTensorShape;
begin
  Shape := nil;
  Move(GetOutput(Index, Shape)^, Destination^, Bytes);
end;

class function TSession.ByteCount(const Shape: TTensorShape; Bits: Int32): Int64;
var
  Size: Int64;
begin
  Result := Bits;
  for Size in Shape do
    Result := Result * Size;
  Result := (Result + 7) div 8;
end;

end.
