// gcloud saves each access token in an SQLite file, under the service account's name alone, and no
// setting turns that off. The next agent on the disk would use that token with no exchange. So
// `setup` puts an empty database in its place, with a trigger that drops whatever is inserted.
// `exec` must leave the user's files alone, and gives gcloud a whole folder in memory instead.

export const TRIGGER_NAME = "cursor_id_saves_no_token";

// Made by sqlite3 from these statements, and cut before its last run of zeros. gcloud adds any
// further columns that it wants.
//   PRAGMA page_size=512;
//   CREATE TABLE access_tokens(account_id,access_token,token_expiry TIMESTAMP,rapt_token,id_token);
//   CREATE TRIGGER cursor_id_saves_no_token BEFORE INSERT ON access_tokens
//     BEGIN SELECT RAISE(IGNORE);END;
const DATABASE = [
  "U1FMaXRlIGZvcm1hdCAzAAIAAQEAQCAgAAAAAgAAAAIAAAAAAAAAAAAAAAIAAAAEAAAAAAAAAAAAAAABAAAAAAAA",
  "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAACAC5jAQ0AAAACAN0AAXgA3QAAAAAAAAAAAAAAAAAAAAAAAAAA",
  "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA",
  "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAACBGAIHGz0nCIFXdHJpZ2dlcmN1cnNvcl9pZF9zYXZlc19ub190b2tlbmFj",
  "Y2Vzc190b2tlbnNDUkVBVEUgVFJJR0dFUiBjdXJzb3JfaWRfc2F2ZXNfbm9fdG9rZW4gQkVGT1JFIElOU0VSVCBP",
  "TiBhY2Nlc3NfdG9rZW5zIEJFR0lOIFNFTEVDVCBSQUlTRShJR05PUkUpO0VORIEFAQcXJycBgUl0YWJsZWFjY2Vz",
  "c190b2tlbnNhY2Nlc3NfdG9rZW5zAkNSRUFURSBUQUJMRSBhY2Nlc3NfdG9rZW5zKGFjY291bnRfaWQsYWNjZXNz",
  "X3Rva2VuLHRva2VuX2V4cGlyeSBUSU1FU1RBTVAscmFwdF90b2tlbixpZF90b2tlbikNAAAAAAI=",
];
const DATABASE_BYTES = 1024;

/** The database, as byte text. */
export function forgetfulDatabase(): string {
  return atob(DATABASE.join("")).padEnd(DATABASE_BYTES, "\0");
}
