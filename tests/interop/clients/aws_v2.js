// Prints who version 2 of AWS's JavaScript SDK is. It knows no variable for the endpoint.
import process from "node:process";
import AWS from "aws-sdk";

const client = new AWS.STS({ endpoint: process.env.AWS_ENDPOINT_URL, region: AWS.config.region });
console.log((await client.getCallerIdentity().promise()).Arn);
