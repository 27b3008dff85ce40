//! The `main` attribute. Use it through `strategy-sdk`.

use proc_macro::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, FnArg, ItemFn, Signature, Type};

/// Makes a function the strategy's entry point.
///
/// The function takes the input, as any `Deserialize` type, or no argument. It returns
/// `Result<Out, E>`, where `Out` is `Serialize` and `E` is `Display`. Tests call it by its own name,
/// with its own signature.
#[proc_macro_attribute]
pub fn main(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(options, item).unwrap_or_else(|error| {
        // Without a `main`, the compiler would add a second, misleading error.
        let error = error.into_compile_error();
        quote!(#error fn main() {}).into()
    })
}

fn expand(options: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    if let Some(option) = options.into_iter().next() {
        return Err(Error::new(option.span().into(), "`#[strategy_sdk::main]` takes no options"));
    }
    let mut function: ItemFn = syn::parse(item)?;
    let input = input_type(&function.sig)?.cloned();

    // The real `main` can take no argument, so the function steps aside, except in tests.
    let mut alias = None;
    if function.sig.ident == "main" {
        let renamed = format_ident!("__strategy_main");
        alias = Some(quote!(#[cfg(test)] #[allow(unused_imports)] use #renamed as main;));
        function.sig.ident = renamed;
    }
    let name = &function.sig.ident;

    // These spans make a missing `Deserialize` or `Serialize` point at the type that lacks it.
    let argument =
        input.map(|ty| quote_spanned!(ty.span()=> ::strategy_sdk::entry::input::<#ty>()));
    let finish =
        quote_spanned!(function.sig.output.span()=> ::strategy_sdk::entry::finish(outcome));
    let outcome = format_ident!("outcome", span = function.sig.output.span());
    Ok(quote! {
        #[allow(dead_code)]
        #function
        #alias
        #[cfg(not(test))]
        fn main() {
            ::strategy_sdk::entry::report_panics();
            let #outcome = #name(#argument);
            #finish;
        }
    }
    .into())
}

/// Checks that `signature` can be an entry point, and returns the type of its input.
fn input_type(signature: &Signature) -> syn::Result<Option<&Type>> {
    let refuse = |at: &dyn ToTokens, why: &str| Err(Error::new_spanned(at, why));
    if let Some(keyword) = &signature.asyncness {
        return refuse(
            keyword,
            "a strategy is not `async`: calls block, and `strategy_sdk::batch` runs many at once",
        );
    }
    if !signature.generics.params.is_empty() {
        return refuse(&signature.generics, "a strategy cannot be generic: name the input's type");
    }
    if let Some(extra) = signature.inputs.iter().nth(1) {
        return refuse(extra, "a strategy takes one input: gather the arguments in a struct");
    }
    match signature.inputs.first() {
        None => Ok(None),
        Some(FnArg::Typed(input)) if matches!(*input.ty, Type::Reference(_)) => {
            refuse(&input.ty, "a strategy owns its input: drop the `&`, and use `String` for text")
        }
        Some(FnArg::Typed(input)) => Ok(Some(&input.ty)),
        Some(receiver) => refuse(receiver, "a strategy is a free function, not a method"),
    }
}
