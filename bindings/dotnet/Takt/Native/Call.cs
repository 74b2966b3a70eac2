using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text;

namespace Takt.Native;

/// <summary>
/// One call of a C function, the same for either engine: pass the arguments in order, run it, read
/// the results, and dispose of it. Each thread keeps a spare, so small calls allocate nothing.
/// </summary>
internal sealed unsafe class Call : IDisposable
{
    private const int MaxArguments = 8;

    [ThreadStatic] private static Call? spare;
    private static long lastId;

    private readonly List<SafeHandle> heldHandles = [];
    private readonly List<GCHandle> pins = [];

    /// <summary>The result, then the arguments: the worker's <c>takt_block</c>.</summary>
    private Value* values;
    private int argumentCount;

    private Call()
    {
    }

    public long Id { get; private set; }

    public Engine Engine { get; private set; } = null!;

    public Block Block { get; } = new();

    public ProgressListener? Listener { get; private set; }

    public Isolation.Mailbox Mailbox { get; } = new();

    public Arguments Arguments => new(values + 1);

    public ref Value Result => ref *values;

    public static Call On(Engine engine)
    {
        Call call = spare ?? new Call();
        spare = null;
        call.Id = Interlocked.Increment(ref lastId);
        call.Engine = engine;
        call.values = call.Block.Add<Value>(1 + MaxArguments);
        call.argumentCount = 0;
        return call;
    }

    /// <summary>Starts a call whose first argument is a handle, and holds any keeper too.</summary>
    public static Call On(NativeHandle handle, SafeHandle? keeper = null)
    {
        Call call = On(handle.Engine);
        try
        {
            if (keeper != null)
                call.Hold(keeper);
            call.Pass(handle);
            return call;
        }
        catch
        {
            call.Dispose();
            throw;
        }
    }

    /// <summary>What an init function such as <c>takt_chat_init</c> fills a struct with.</summary>
    public static T Defaults<T>(Engine engine, Function init, NativeHandle? owner = null)
        where T : unmanaged
    {
        using Call call = On(engine);
        T* defaults = call.PassNew<T>();
        call.Pass((nuint)sizeof(T));
        if (owner != null)
            call.Pass(owner);
        call.Run(init);
        return *defaults;
    }

    /// <summary>Keeps a handle from being freed until the call is disposed of.</summary>
    public void Hold(SafeHandle handle)
    {
        // A dead worker's handles get closed, and the death is the truer cause.
        try
        {
            bool isHeld = false;
            handle.DangerousAddRef(ref isHeld);
            heldHandles.Add(handle);
        }
        catch (ObjectDisposedException)
        {
            Engine.ThrowIfDead();
            throw;
        }
    }

    public void Pass(Value value) => NextArgument() = value;

    public void Pass(NativeHandle handle)
    {
        Hold(handle);
        Pass(handle.Pointer);
    }

    public T* PassNew<T>(long count = 1) where T : unmanaged =>
        Block.Link<T>(ref NextArgument().Pointer, count);

    public T* PassDefaults<T>(Function init, NativeHandle? owner = null) where T : unmanaged
    {
        T* options = PassNew<T>();
        *options = Defaults<T>(Engine, init, owner);
        return options;
    }

    public void PassString(
        string text, [CallerArgumentExpression(nameof(text))] string name = "") =>
        SetString(ref NextArgument().Pointer, Require.NotNull(text, name), name);

    /// <summary>Passes NULL for null.</summary>
    public void PassOptionalString(
        string? text, [CallerArgumentExpression(nameof(text))] string name = "") =>
        SetString(ref NextArgument().Pointer, text, name);

    public void PassText(string text, [CallerArgumentExpression(nameof(text))] string name = "") =>
        SetText(ref NextArgument().Text, text, name);

    public void PassBytes(byte* bytes, int size)
    {
        ref takt_text slot = ref NextArgument().Text;
        Buffer.MemoryCopy(bytes, Block.Link<byte>(ref slot.bytes, size), size, size);
        slot.size = (nuint)size;
    }

    /// <summary>Sets a C string, unless the text is null.</summary>
    public void SetString(
        ref IntPtr slot, string? text, [CallerArgumentExpression(nameof(text))] string name = "")
    {
        if (text == null)
            return;
        if (text.IndexOf('\0') >= 0)
            throw new ArgumentException("The text has a NUL, at which it would be cut.", name);
        int size = Utf8.SizeOf(text, name);
        Utf8.Encode(text, Block.Link<byte>(ref slot, size + 1L), size);
    }

    public void SetText(
        ref takt_text slot, string text, [CallerArgumentExpression(nameof(text))] string name = "")
    {
        int size = Utf8.SizeOf(Require.NotNull(text, name), name);
        Utf8.Encode(text, Block.Link<byte>(ref slot.bytes, size), size);
        slot.size = (nuint)size;
    }

    /// <summary>
    /// An address at which the library can read many items, which stay out of the block.
    /// </summary>
    public IntPtr Share<T>(ArraySegment<T> items, CancellationToken cancellation)
        where T : unmanaged
    {
        long size = (long)items.Count * sizeof(T);
        Files.CheckSize(size);
        var pin = GCHandle.Alloc(items.Array, GCHandleType.Pinned);
        pins.Add(pin);
        T* start = (T*)pin.AddrOfPinnedObject() + items.Offset;
        return Engine.Share(this, (byte*)start, (int)size, cancellation);
    }

    public takt_text ShareFile(ArraySegment<byte> file, CancellationToken cancellation) =>
        new() { bytes = Share(file, cancellation), size = (nuint)file.Count };

    public void SetProgress(
        ref IntPtr function,
        ref IntPtr user,
        IProgress<PackProgress>? progress,
        CancellationToken cancellation)
    {
        if (progress == null && !cancellation.CanBeCanceled)
            return;
        Listener = new ProgressListener(progress, cancellation);
        function = Engine.ProgressFunction;
        user = (IntPtr)Id;
    }

    public Value Run(Function function)
    {
        Engine.Run(function, this);
        return Result;
    }

    /// <summary>Runs a function whose last argument is an error, and throws if it fails.</summary>
    public void Check(Function function) => Check(function, tolerated: TaktStatus.Ok);

    /// <summary>The same, but false if it fails with one status that is expected.</summary>
    public bool Check(Function function, TaktStatus tolerated)
    {
        takt_error* error = PassNew<takt_error>();
        TaktStatus status = RunForStatus(function);
        if (status == TaktStatus.Ok || status == tolerated)
            return status == TaktStatus.Ok;

        TaktException failure = TaktException.Of(status, Utf8.Decode(error->message));
        if (status == TaktStatus.Cancelled)
            Listener?.ThrowCause(failure);
        throw failure;
    }

    /// <summary>Items of the library's that a result points to, until the call's end.</summary>
    public T* View<T>(IntPtr address, long count = 1) where T : unmanaged =>
        count == 0 ? null : (T*)Engine.View(this, address, count * sizeof(T));

    public string ReadString(IntPtr address) => ReadOptionalString(address) ?? "";

    public string? ReadOptionalString(IntPtr address) =>
        address == IntPtr.Zero ? null : Utf8.Decode(View<byte>(address));

    public string ReadText(takt_text text) =>
        Encoding.UTF8.GetString(ReadArray<byte>(text.bytes, (long)text.size) ?? []);

    /// <summary>A copy of the library's items. Null for NULL.</summary>
    public T[]? ReadArray<T>(IntPtr address, long count) where T : unmanaged =>
        address == IntPtr.Zero ? null : ToArray(View<T>(address, count), count);

    public string[]? ReadStrings(IntPtr address, long count) =>
        ReadArray<IntPtr>(address, count)?.Select(ReadString).ToArray();

    public static T[] ToArray<T>(T* items, long count) where T : unmanaged
    {
        var array = new T[count];
        for (long i = 0; i < count; i++)
            array[i] = items[i];
        return array;
    }

    public void Dispose()
    {
        Block.Clear();
        Mailbox.Clear();
        foreach (GCHandle pin in pins)
            pin.Free();
        pins.Clear();
        Listener = null;
        Engine = null!;
        // This may free a handle, which is a call too, so the spare is put back only afterwards.
        foreach (SafeHandle handle in heldHandles)
            handle.DangerousRelease();
        heldHandles.Clear();
        spare = this;
    }

    private TaktStatus RunForStatus(Function function)
    {
        try
        {
            return (TaktStatus)Run(function).Number;
        }
        catch (TaktWorkerException death) when (Engine.HasLostGpu)
        {
            // The same class as in this process.
            throw new TaktDeviceException(death.Message);
        }
    }

    private ref Value NextArgument()
    {
        if (argumentCount == MaxArguments)
            throw new InvalidOperationException($"a call has more than {MaxArguments} arguments");
        return ref values[++argumentCount];
    }
}
