using System.Text;
using Takt.Hosting;
using Takt.Native;

namespace Takt;

/// <summary>A model's tokenizer and chat template.</summary>
public sealed unsafe class TaktTokenizer : IDisposable
{
    /// <summary>Items that a first try has room for. A longer result takes a second call.</summary>
    private const int FirstCapacity = 512;

    private readonly Resource resource;
    private readonly bool isPartOfModel;

    internal TaktTokenizer(Resource resource, bool isPartOfModel)
    {
        this.resource = resource;
        this.isPartOfModel = isPartOfModel;
    }

    /// <summary>The tokens of a plain text, which may hold NULs.</summary>
    public int[] Tokenize(string text, TokenizeFlags flags = TokenizeFlags.AddMarkers) =>
        Collect<int>(Functions.Tokenize, call =>
        {
            call.PassText(text);
            call.Pass((uint)flags);
        });

    /// <summary>
    /// The tokens that a request with this chat starts from. A picture is one token here, and
    /// <see cref="TaktPicture.Tokens"/> in a request.
    /// </summary>
    public int[] Tokenize(Chat chat) =>
        Collect<int>(Functions.ChatTokenize, Require.NotNull(chat).PassTo);

    /// <summary>The text that the model's template makes of a chat.</summary>
    public string Render(Chat chat) =>
        Encoding.UTF8.GetString(Collect<byte>(Functions.ChatRender, Require.NotNull(chat).PassTo));

    /// <summary>
    /// The UTF-8 that a token stands for, which may be part of a character; for a control token,
    /// its spelling. Empty for an id outside the vocabulary.
    /// </summary>
    public byte[] GetTokenBytes(int token)
    {
        using Call call = BeginCall();
        call.Pass(token);
        takt_text text = call.Run(Functions.TokenText);
        return call.ReadArray<byte>(text.bytes, (long)text.size) ?? [];
    }

    /// <summary>Does nothing to a model's own tokenizer, which goes with the model.</summary>
    public void Dispose()
    {
        if (!isPartOfModel)
            resource.Dispose();
    }

    internal static TaktTokenizer Load(Host host, Session session, string path)
    {
        NativeHandle Open(Session current)
        {
            using var call = Call.On(current.Runtime);
            call.PassString(path);
            return host.Create(call, Functions.TokenizerLoad, Functions.TokenizerFree);
        }

        var resource = new Resource(host, path, Open(session), Open);
        return new TaktTokenizer(resource, isPartOfModel: false);
    }

    private Call BeginCall()
    {
        NativeHandle owner = resource.Current;
        var call = Call.On(owner);
        if (!isPartOfModel)
            return call;

        using Call lookup = call;
        IntPtr tokenizer = lookup.Run(Functions.ModelTokenizer);
        call = Call.On(owner.Engine);
        call.Hold(owner);
        call.Pass(tokenizer);
        return call;
    }

    /// <summary>
    /// Runs a function that fills a buffer and says how large the whole result is.
    /// </summary>
    private T[] Collect<T>(Function function, Action<Call> passInput) where T : unmanaged
    {
        nuint capacity = FirstCapacity;
        while (true)
        {
            using Call call = BeginCall();
            passInput(call);
            T* items = call.PassNew<T>((long)capacity);
            call.Pass(capacity);
            nuint* count = call.PassNew<nuint>();
            call.Check(function);
            if (*count <= capacity)
                return Call.ToArray(items, (long)*count);
            capacity = *count;
        }
    }
}
