/* What a user types or pastes to find a frame. */
#pragma once

/* The part of a name to look for. It reads "Cart#add", "Cart::add" and a line of a stack trace as
 * the method that they name. Free it. */
char *search_text(const char *typed);
