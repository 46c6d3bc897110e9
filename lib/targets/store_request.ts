import { httpRequest } from "../system/http_client.ts";
import { busyServer, type HttpRequest, unusableReply } from "../system/http_request.ts";
import { jsonIn, type JsonObject } from "../system/json.ts";
import { statedError } from "../system/oauth_error.ts";
import { missingSecret, refusedRead } from "./secret_store.ts";

export interface StoreRequest extends HttpRequest {
  /** Who answers, for messages. */
  server: string;
  /** What the target must have been granted, for the hint. */
  permission: string;
  certificates?: string;
}

/** Makes one request of a secret manager that takes a token and answers with HTTP's statuses. */
export async function askStore(url: URL, request: StoreRequest): Promise<JsonObject> {
  const { status, text, retry } = await httpRequest(url, request);
  const body = jsonIn(text);
  if (status === 200) return body;

  const reason = statedError(body, request).reason ??
    (status === 404 ? "there is no such secret" : "no reason given");
  const message = `${request.server} answered ${status}: ${reason}`;
  if (retry) throw busyServer(message, retry);
  if (status === 401 || status === 403) throw refusedRead(message, request.permission);
  if (status >= 400 && Object.keys(body).length > 0) {
    throw missingSecret(message, request.permission);
  }
  throw unusableReply(url, `is a ${status} that is not ${request.server}'s`);
}
