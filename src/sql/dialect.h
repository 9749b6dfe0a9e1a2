// Placeholder until the first shared statement arrives.
#pragma once
