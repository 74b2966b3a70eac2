namespace Takt;

/// <summary>A token that could have come, and how likely it was.</summary>
public readonly struct TokenLogprob
{
    internal TokenLogprob(int token, float logprob)
    {
        Token = token;
        Logprob = logprob;
    }

    /// <summary>Its id.</summary>
    public int Token { get; }

    /// <summary>The natural logarithm of its probability.</summary>
    public float Logprob { get; }
}
