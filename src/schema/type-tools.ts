// A type written `X extends unknown ? ... : never` has no name of its own. An error then prints its fields or members,
// and not its arguments, which would include the whole schema.

/**
 * Infers `Given` from an argument, yet checks the argument against `Allowed`. Checking it against the inferred type, as
 * a plain type parameter does, would let every unknown property through.
 */
export type Infer<Given, Allowed> = [Given] extends [never] ? Given : NoInfer<Allowed>;

export type Flat<Fields> = Fields extends unknown ? { [Name in keyof Fields]: Fields[Name] } : never;

/** A property of whichever members of a union have it. */
export type Part<Given, Name> = Given extends unknown ? (Name extends keyof Given ? Given[Name] : never) : never;

export type Items<Given> = Given extends readonly (infer Item)[] ? Item : Given;

/** Every object seems to have `constructor` and the like, so an optional field of that name must allow for it. */
export type Inherited<Name> = Name extends keyof typeof Object.prototype ? (typeof Object.prototype)[Name] : never;
