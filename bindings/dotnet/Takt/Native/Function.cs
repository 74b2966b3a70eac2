namespace Takt.Native;

/// <summary>A C function: its name, for a worker, and how to call it here.</summary>
internal sealed class Function(string name, Func<Arguments, Value> invoke)
{
    public Function(string name, Action<Arguments> invoke)
        : this(name, arguments =>
        {
            invoke(arguments);
            return default;
        })
    {
    }

    public string Name { get; } = name;

    public Func<Arguments, Value> Invoke { get; } = invoke;
}

internal readonly unsafe struct Arguments(Value* values)
{
    public Value this[int index] => values[index];
}
